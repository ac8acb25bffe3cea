#include "agent/serve/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"

#define LOOK_NS (250 * NS_PER_MS)
#define WAIT_STEP_MS 10
#define SHUTDOWN_NS (4 * NS_PER_S)

static char *text_in(json_object *event, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(event, key));

	return (char *)(text ? text : "");
}

/* In a process group of its own, with nothing of the agent's but its log. */
static pid_t spawn(const struct hook *hook, const char *line, int input)
{
	const char *program = hook->program;
	json_object *event = json_tokener_parse(line);
	char *argv[] = {(char *)program, text_in(event, "event"), text_in(event, "name"),
			text_in(event, "id"), NULL};
	char *environment[] = {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			       NULL};
	pid_t child =
		spawn_program(argv, environment, (const int[]){input, hook->log_fd, hook->log_fd});
	int cause = errno;

	json_object_put(event);
	errno = cause;
	return child;
}

/* Not even SIGKILL ends a program that waits on a hung disk, so it is reaped whenever it does end.
 */
static void reap_later(struct hook *hook, pid_t killed)
{
	for (pid_t *place = hook->unreaped; place < hook->unreaped + HOOK_MOST_UNREAPED; place++) {
		if (*place && waitpid(*place, NULL, WNOHANG) != 0)
			*place = 0;
		if (!*place) {
			*place = killed;
			killed = 0;
		}
	}
}

static void await(struct hook *hook, pid_t child, int64_t deadline_ns)
{
	bool hurried = false;
	int status = 0;

	while (waitpid(child, &status, WNOHANG) == 0) {
		int64_t now_ns = clock_now_ns();

		if (!hurried && hook->worker.stopping && deadline_ns > now_ns + SHUTDOWN_NS)
			deadline_ns = now_ns + SHUTDOWN_NS;
		hurried = hook->worker.stopping;
		if (now_ns >= deadline_ns) {
			kill(-child, SIGKILL);
			reap_later(hook, child);
			log_line("%s ran out of time, and was killed", hook->program);
			return;
		}
		poll(NULL, 0, WAIT_STEP_MS);
	}
	if (WIFSIGNALED(status))
		log_line("%s was killed by signal %d", hook->program, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		log_line("%s failed with status %d", hook->program, WEXITSTATUS(status));
}

/* Returns false if there was no event. */
static bool run_next(struct hook *hook, int64_t deadline_ns)
{
	char *line = events_next(hook->events, &hook->cursor);
	int input[2] = {-1, -1};
	pid_t child = -1;

	if (!line)
		return false;
	/* A line is far smaller than a pipe, so this does not wait for the program to read. */
	if (pipe2(input, O_CLOEXEC) == 0 && write(input[1], line, strlen(line)) > 0)
		child = spawn(hook, line, input[0]);
	if (child < 0)
		log_line("cannot run %s: %m", hook->program);
	for (size_t i = 0; i < COUNT_OF(input); i++)
		if (input[i] >= 0)
			close(input[i]);
	free(line);
	if (child > 0)
		await(hook, child, deadline_ns);
	return true;
}

static int64_t run_due(void *context)
{
	struct hook *hook = context;
	int64_t now_ns = clock_now_ns(),
		early_ns = hook->paid_until_ns - now_ns - (HOOK_BURST - 1) * HOOK_GAP_NS;

	reap_later(hook, 0);
	if (early_ns > 0)
		return early_ns;
	if (!run_next(hook, now_ns + hook->time_limit_ns))
		return LOOK_NS;
	hook->paid_until_ns =
		(hook->paid_until_ns > now_ns ? hook->paid_until_ns : now_ns) + HOOK_GAP_NS;
	return 0;
}

/* The last events end what earlier ones started, so they matter most. */
static void run_the_rest(void *context)
{
	struct hook *hook = context;
	int64_t deadline_ns = clock_now_ns() + SHUTDOWN_NS;

	for (int64_t now_ns; (now_ns = clock_now_ns()) < deadline_ns;)
		if (!run_next(hook, deadline_ns - now_ns < hook->time_limit_ns
					    ? deadline_ns
					    : now_ns + hook->time_limit_ns))
			return;
}

int hook_start(struct hook *hook, const char *program, int64_t time_limit_ns, struct events *events,
	       int log_fd, struct error *err)
{
	if (access(program, X_OK) < 0)
		return fail(err,
			    "--on-event %s: %m; the agent's user must be able to reach and run it",
			    program);
	*hook = (struct hook){{"blkcast-hook", 0, -1, run_due, hook, run_the_rest},
			      program,
			      time_limit_ns,
			      events,
			      log_fd};
	return worker_start(&hook->worker, err);
}
