#include "agent/record/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/disk/sysfs.h"
#include "agent/helper/protocol.h"

#define WATCH_MS 10
#define STOP_POLL_MS 200
#define GRACE_MS 5000 /* between asking the command to stop and killing it */

/* Any other request is the index of a trace. */
#define RUN_COMMAND SIZE_MAX

struct reply {
	int result;
	struct error error;
};

struct duties {
	char *const *command; /* NULL once it has been run */
	pid_t child;	      /* 0 unless it is running */
	struct trace_writer **writers;
	size_t count;
};

static int spawn_command(struct duties *duties, struct error *err)
{
	posix_spawnattr_t attributes;
	sigset_t set;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawnattr_init(&attributes);
	sigemptyset(&set);
	posix_spawnattr_setsigmask(&attributes, &set);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &set);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	errno = posix_spawnp(&duties->child, duties->command[0], NULL, &attributes, duties->command,
			     environ);
	int result = errno ? fail(err, "cannot run %s: %m", duties->command[0]) : 0;
	posix_spawnattr_destroy(&attributes);
	return result;
}

/* Signals each child of this process, and returns whether there was one. */
static bool signal_children(int signal_number)
{
	glob_t all = sysfs_glob("/proc/[0-9]*");
	bool found = false;

	for (size_t i = 0; i < all.gl_pathc; i++) {
		pid_t pid = (pid_t)strtol(basename(all.gl_pathv[i]), NULL, 10);

		/* This fails for any process but a child, and reaps one that has ended. */
		if (waitpid(pid, NULL, WNOHANG) == 0)
			found |= kill(pid, signal_number) == 0;
	}
	globfree(&all);
	return found;
}

/* What the command started falls to us as each parent dies, so a wrapped workload stops too. */
static void stop_command(void)
{
	for (int waited_ms = 0; signal_children(waited_ms < GRACE_MS ? SIGTERM : SIGKILL);
	     waited_ms += STOP_POLL_MS)
		poll(NULL, 0, STOP_POLL_MS);
}

static int obey(struct duties *duties, size_t request, struct error *err)
{
	int result;

	if (request == RUN_COMMAND && duties->command) {
		result = spawn_command(duties, err);
		duties->command = NULL;
	} else if (request < duties->count && duties->writers[request]) {
		result = trace_writer_publish(duties->writers[request], err);
		duties->writers[request] = NULL;
	} else {
		result = fail(err, "the supervisor has no such job");
	}
	return result;
}

static _Noreturn void supervise(struct duties *duties, int socket, int news)
{
	prctl(PR_SET_NAME, "blkcast-super");
	for (;;) {
		struct reply reply = {0};
		size_t request;
		int status;

		if (duties->child && waitpid(duties->child, &status, WNOHANG) > 0 &&
		    write(news, &status, sizeof(status)) > 0)
			duties->child = 0;
		if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, duties->child ? WATCH_MS : -1) <=
		    0)
			continue;
		if (recv(socket, &request, sizeof(request), 0) != sizeof(request))
			break;
		reply.result = obey(duties, request, &reply.error);
		message_send(socket, &reply, sizeof(reply), -1);
	}
	for (size_t i = 0; i < duties->count; i++)
		trace_writer_free(duties->writers[i]);
	if (duties->child)
		stop_command();
	_exit(EXIT_SUCCESS);
}

int supervisor_start(struct supervisor *supervisor, char *const *command,
		     struct trace_writer **writers, size_t count, struct error *err)
{
	int ends[2] = {-1, -1}, news[2] = {-1, -1};
	bool opened = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 &&
		      pipe2(news, O_CLOEXEC | O_NONBLOCK) == 0;
	pid_t pid = opened ? fork() : -1;
	int result = pid < 0 ? fail(err, "cannot start the supervisor: %m") : 0;

	if (pid <= 0) {
		close(ends[0]);
		close(news[0]);
	}
	if (pid == 0)
		supervise(&(struct duties){command, 0, writers, count}, ends[1], news[1]);
	close(ends[1]);
	close(news[1]);
	*supervisor = (struct supervisor){pid < 0 ? 0 : pid, ends[0], news[0]};
	return result;
}

static int ask(const struct supervisor *supervisor, size_t request, struct error *err)
{
	struct reply reply;
	int none;

	if (message_send(supervisor->socket, &request, sizeof(request), -1) < 0 ||
	    message_receive(supervisor->socket, &reply, sizeof(reply), &none) != sizeof(reply))
		return fail(
			err,
			"the recording's supervisor has died; the trace is in a hidden file, named .blkcast-*.part, in the output's folder");
	*err = reply.error;
	return reply.result;
}

int supervisor_run_command(const struct supervisor *supervisor, struct error *err)
{
	return ask(supervisor, RUN_COMMAND, err);
}

bool supervisor_is_done(const struct supervisor *supervisor, int *status)
{
	return read(supervisor->news, status, sizeof(*status)) >= 0;
}

int supervisor_publish(const struct supervisor *supervisor, size_t index, struct error *err)
{
	return ask(supervisor, index, err);
}

void supervisor_stop(struct supervisor *supervisor)
{
	if (!supervisor->pid)
		return;
	close(supervisor->socket);
	waitpid(supervisor->pid, NULL, 0);
	close(supervisor->news);
	supervisor->pid = 0;
}
