#include "agent/steer/ceph_client.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

#define WAIT_STEP_MS 10
#define DYING_STEPS 100
#define MOST_VARIABLES 32
#define MOST_ANSWER_BYTES (128 << 20) /* the metadata of some 30,000 OSDs */

static pid_t start(const struct ceph_client *client, const char *const *words, const int streams[3])
{
	char seconds[24], *environment[MOST_VARIABLES + 1] = {0};
	/* Its own limits are for when the agent has been killed. */
	const char *arguments[10 + CEPH_MAX_WORDS] = {"ceph",	 "--id",
						      "blkcast", "--format",
						      "json",	 "--connect-timeout",
						      seconds,	 "--rados-mon-op-timeout",
						      seconds};
	size_t count = 0;

	snprintf(seconds, sizeof(seconds), "%" PRId64, client->time_limit_ns / NS_PER_S + 5);
	for (size_t i = 0; i < CEPH_MAX_WORDS && words[i]; i++)
		arguments[9 + i] = words[i];
	for (char **variable = environ; *variable && count < MOST_VARIABLES; variable++)
		if (strncmp(*variable, "CEPH_", 5) == 0 || strncmp(*variable, "PATH=", 5) == 0)
			environment[count++] = *variable;
	return spawn_program((char *const *)arguments, environment, streams);
}

/* Not even SIGKILL ends a program that waits on a hung disk. */
static void end(struct ceph_client *client, pid_t child)
{
	kill(-child, SIGKILL);
	for (int step = 0; step < DYING_STEPS; step++) {
		if (waitpid(child, NULL, WNOHANG) != 0)
			return;
		poll(NULL, 0, WAIT_STEP_MS);
	}
	client->unreaped = child;
}

/* Its last line is its own summary, and those before are its library's log. */
static int fail_as_it_says(int log, int status, struct error *err)
{
	char tail[400] = "";
	off_t size = lseek(log, 0, SEEK_END), most = sizeof(tail) - 1;
	ssize_t length = pread(log, tail, (size_t)most, size > most ? size - most : 0);

	while (length > 0 && tail[length - 1] == '\n')
		tail[--length] = '\0';
	const char *line = strrchr(tail, '\n');
	if (length <= 0)
		return fail(err, "it ended with %s %d", WIFEXITED(status) ? "status" : "signal",
			    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	text_copy_printable(err->text, sizeof(err->text), line ? line + 1 : tail);
	return -1;
}

static int run(struct ceph_client *client, const char *const *words, const int streams[3],
	       struct error *err)
{
	int64_t deadline_ns = clock_now_ns() + client->time_limit_ns;
	int status = 0;

	if (*client->stopping)
		return fail(err, "the agent is stopping");
	if (client->unreaped && waitpid(client->unreaped, NULL, WNOHANG) == 0)
		return fail(err, "an earlier command is stuck on a disk");
	client->unreaped = 0;
	pid_t child = start(client, words, streams);
	if (child < 0)
		return fail(err, "cannot run it: %m; it comes with the package ceph-common");
	while (waitpid(child, &status, WNOHANG) == 0) {
		if (*client->stopping || clock_now_ns() >= deadline_ns) {
			end(client, child);
			return *client->stopping
				       ? fail(err, "the agent is stopping")
				       : fail(err, "no monitor answered within %s",
					      format_duration(client->time_limit_ns).text);
		}
		poll(NULL, 0, WAIT_STEP_MS);
	}
	return status ? fail_as_it_says(streams[STDERR_FILENO], status, err) : 0;
}

/* Ceph 18 can write a pool's read balance as inf, which no JSON parser takes (its bug 66215). */
static void mend_numbers(char *text)
{
	for (char *at = text; (at = strstr(at, "\":"));) {
		at += 2;
		size_t sign = *at == '-';

		if (strncmp(at + sign, "inf", 3) == 0 || strncmp(at + sign, "nan", 3) == 0) {
			memset(at, ' ', sign + 3);
			*at = '0';
		}
	}
}

static int read_answer(int output, json_object **answer, struct error *err)
{
	off_t size = lseek(output, 0, SEEK_END);

	if (size < 0 || size > MOST_ANSWER_BYTES)
		return fail(err, "its answer is over the limit of %d MiB", MOST_ANSWER_BYTES >> 20);
	char *text = calloc((size_t)size + 1, 1);
	if (!text)
		return fail_no_memory(err);
	*answer = NULL;
	if (pread(output, text, (size_t)size, 0) == size) {
		mend_numbers(text);
		*answer = json_tokener_parse(text);
	}
	free(text);
	return *answer ? 0 : fail(err, "its answer is not JSON");
}

int ceph_run(struct ceph_client *client, const char *const *words, json_object **answer,
	     struct error *err)
{
	const int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC),
			       memfd_create("ceph-output", MFD_CLOEXEC),
			       memfd_create("ceph-log", MFD_CLOEXEC)};
	int result = streams[0] < 0 || streams[1] < 0 || streams[2] < 0
			     ? fail(err, "cannot run it: %m")
			     : run(client, words, streams, err);

	if (result == 0 && answer)
		result = read_answer(streams[STDOUT_FILENO], answer, err);
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		if (streams[i] >= 0)
			close(streams[i]);
	return result < 0 ? fail_at(err, "`ceph %s %s`", words[0], words[1]) : 0;
}
