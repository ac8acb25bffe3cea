#include "agent/core/log_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define FLUSH_NS NS_PER_S
#define BLOCK_BYTES (16 << 10)
#define REST_OF_LINE_MS 500
#define INLET_BYTES (1 << 20) /* for the verifier's account of a refused program */

/* The reading end of a pipe, and the start of a line. */
struct inlet {
	int fd;
	size_t length;
	char line[LOG_LINE_BYTES];
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	char text[LOG_QUEUE_BYTES];
	uint64_t added, written; /* bytes */
	uint64_t dropped, confessed;
	bool started;

	pthread_mutex_t inlets_lock; /* taken before the other */
	struct inlet inlets[2];
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	   .inlets_lock = PTHREAD_MUTEX_INITIALIZER};

static bool append(const char *line)
{
	size_t length = strlen(line);

	if (queue.added - queue.written + length > LOG_QUEUE_BYTES)
		return false;
	while (*line)
		queue.text[queue.added++ % LOG_QUEUE_BYTES] = *line++;
	pthread_cond_broadcast(&queue.changed);
	return true;
}

/* Where the gap is. Returns whether there is nothing left to own up to. */
static bool confess(void)
{
	char line[128];

	if (queue.confessed == queue.dropped)
		return true;
	snprintf(line, sizeof(line),
		 "blkcast: %" PRIu64 " lines were dropped while the log was blocked\n",
		 queue.dropped - queue.confessed);
	if (queue.added - queue.written > LOG_QUEUE_BYTES / 2 || !append(line))
		return false;
	queue.confessed = queue.dropped;
	return true;
}

static void add_line(const char *line)
{
	pthread_mutex_lock(&queue.lock);
	queue.dropped += !confess() || !append(line);
	pthread_mutex_unlock(&queue.lock);
}

/* Returns false if it could not, as on a full disk. */
static bool write_out(const char *line, size_t length)
{
	while (length) {
		ssize_t done = write(STDERR_FILENO, line, length);

		if (done < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		if (done < 0) {
			poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
			continue;
		}
		line += done;
		length -= (size_t)done;
	}
	return true;
}

static void *write_lines(void *unused)
{
	char line[LOG_LINE_BYTES];

	pthread_setname_np(pthread_self(), "blkcast-log");
	pthread_mutex_lock(&queue.lock);
	for (;;) {
		size_t length = 0;

		while (queue.written == queue.added)
			pthread_cond_wait(&queue.changed, &queue.lock);
		do
			line[length] = queue.text[(queue.written + length) % LOG_QUEUE_BYTES];
		while (line[length++] != '\n');
		pthread_mutex_unlock(&queue.lock);
		bool written = write_out(line, length);
		pthread_mutex_lock(&queue.lock);
		queue.written += length;
		queue.dropped += !written;
		if (written)
			confess();
		pthread_cond_broadcast(&queue.changed);
	}
	return NULL;
}

static void end_line(struct inlet *inlet)
{
	inlet->line[inlet->length] = '\0';
	log_sanitise(inlet->line);
	memcpy(inlet->line + inlet->length, "\n", 2);
	inlet->length = 0;
	add_line(inlet->line);
}

/* One block from each. Returns whether there may be more. */
static bool read_inlets(void)
{
	char block[BLOCK_BYTES];
	bool more = false;

	pthread_mutex_lock(&queue.inlets_lock);
	for (struct inlet *inlet = queue.inlets; inlet < queue.inlets + 2; inlet++) {
		ssize_t got = read(inlet->fd, block, sizeof(block));

		for (ssize_t i = 0; i < got; i++) {
			if (block[i] != '\n')
				inlet->line[inlet->length++] = (char)(block[i] ? block[i] : '?');
			if (block[i] == '\n' || inlet->length == sizeof(inlet->line) - 2)
				end_line(inlet);
		}
		/* A program may end without ending its line. */
		if (got < 0 && inlet->length)
			end_line(inlet);
		more |= got == sizeof(block) || inlet->length;
	}
	pthread_mutex_unlock(&queue.inlets_lock);
	return more;
}

static void *relay(void *unused)
{
	struct pollfd watch[] = {{queue.inlets[0].fd, POLLIN, 0}, {queue.inlets[1].fd, POLLIN, 0}};

	pthread_setname_np(pthread_self(), "blkcast-relay");
	for (;;)
		poll(watch, COUNT_OF(watch), read_inlets() ? REST_OF_LINE_MS : -1);
	return NULL;
}

/* Returns the writing end, which stays open here, so that the pipe never hangs up. */
static int open_inlet(struct inlet *inlet, int flags)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | flags) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
		return -1;
	inlet->fd = ends[0];
	return ends[1];
}

int log_queue_open(struct log_inlets *inlets, struct error *err)
{
	int spare;

	/* With standard error closed, a pipe could take its place and feed the log to itself. */
	while ((spare = open("/dev/null", O_RDWR)) >= 0 && spare <= STDERR_FILENO)
		;
	if (spare >= 0)
		close(spare);
	inlets->helper = open_inlet(&queue.inlets[0], O_NONBLOCK);
	inlets->hook = open_inlet(&queue.inlets[1], 0);
	if (inlets->helper < 0 || inlets->hook < 0 || atexit(log_queue_flush) != 0)
		return fail(err, "cannot make the log's queue: %m");
	fcntl(inlets->helper, F_SETPIPE_SZ, INLET_BYTES);
	log_divert(add_line);
	return 0;
}

int log_queue_start(struct error *err)
{
	void *(*const jobs[])(void *) = {write_lines, relay};
	sigset_t all, before;
	pthread_t thread;
	int failure = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	for (size_t i = 0; !queue.started && !failure && i < COUNT_OF(jobs); i++)
		if (!(failure = pthread_create(&thread, NULL, jobs[i], NULL)))
			pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	queue.started = true;
	errno = failure;
	return failure ? fail(err, "cannot start the log's threads: %m") : 0;
}

void log_queue_flush(void)
{
	struct timespec deadline = clock_timespec(clock_ns(CLOCK_REALTIME) + FLUSH_NS);
	struct error ignored; /* there is nowhere to say it */

	log_queue_start(&ignored);
	for (int block = 0; block < INLET_BYTES / BLOCK_BYTES && read_inlets(); block++)
		;
	pthread_mutex_lock(&queue.lock);
	while (queue.written < queue.added &&
	       pthread_cond_timedwait(&queue.changed, &queue.lock, &deadline) == 0)
		;
	pthread_mutex_unlock(&queue.lock);
}

uint64_t log_queue_dropped(void)
{
	pthread_mutex_lock(&queue.lock);
	uint64_t dropped = queue.dropped;
	pthread_mutex_unlock(&queue.lock);
	return dropped;
}
