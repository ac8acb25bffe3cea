/* Opening a client, and keeping it attached to whichever agent is running. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/handle.h"

#define DEFAULT_RUN_DIR "/run/blkcast"
#define KEEPER_PERIOD_S 1

/* In two steps, so that a failure to map leaves the old mapping in place under any lookup. */
bool blkcast_map_over(const void *place, size_t bytes, int fd)
{
	void *fresh = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (fresh == MAP_FAILED)
		return false;
	if (mremap(fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) != MAP_FAILED)
		return true;
	munmap(fresh, bytes);
	return false;
}

/*
 * The read lock tells the agent that someone wants the counters kept. Unlike a connection, it
 * outlasts a restart of the agent and a fork of this process.
 */
static int attach_board(struct blkcast *client)
{
	struct flock reader = {.l_type = F_RDLCK};
	struct stat held, named;

	if (client->fd >= 0 && fstat(client->fd, &held) == 0 && stat(client->path, &named) == 0 &&
	    held.st_dev == named.st_dev && held.st_ino == named.st_ino)
		return 0;
	int fd = open(client->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	if (fstat(fd, &named) < 0 || named.st_size < (off_t)sizeof(struct board) ||
	    !blkcast_map_over(client->board, sizeof(struct board), fd)) {
		close(fd);
		return -ENOENT;
	}
	fcntl(fd, F_OFD_SETLK, &reader);
	if (client->fd >= 0)
		close(client->fd);
	client->fd = fd;
	return 0;
}

static int attach(struct blkcast *client)
{
	int result = attach_board(client);

	blkcast_attach_counters(client);
	return result;
}

/* For an agent that starts after us, starts again, or whose run directory is made anew. */
static void *keep_attached(void *context)
{
	struct blkcast *client = context;
	struct timespec next;

	pthread_mutex_lock(&client->lock);
	while (!client->closing) {
		clock_gettime(CLOCK_MONOTONIC, &next);
		next.tv_sec += KEEPER_PERIOD_S;
		if (pthread_cond_clockwait(&client->wake, &client->lock, CLOCK_MONOTONIC, &next) ==
		    ETIMEDOUT)
			attach(client);
	}
	pthread_mutex_unlock(&client->lock);
	return NULL;
}

/* With every signal blocked, so that the program's own threads still get them all. */
static int start_keeper(struct blkcast *client)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&client->keeper, NULL, keep_attached, client);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	client->owner = failure ? 0 : getpid();
	return -failure;
}

static int64_t clock_offset_ns(void)
{
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[128], *rest;
	int64_t offset_ns = 0;

	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file) && strncmp(line, "monotonic", 9) == 0) {
		offset_ns = strtoll(line + 9, &rest, 10) * 1000000000;
		offset_ns += strtoll(rest, NULL, 10);
	}
	fclose(file);
	return offset_ns;
}

static void *map_zeroes(size_t bytes)
{
	void *zeroes = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return zeroes == MAP_FAILED ? NULL : zeroes;
}

static char *join(const char *directory, const char *name)
{
	char *path;

	return asprintf(&path, "%s/%s", directory, name) < 0 ? NULL : path;
}

static int prepare(struct blkcast *client, const char *run_dir)
{
	/* The program may change directory before the keeper next looks. */
	char *here = *run_dir == '/' ? NULL : getcwd(NULL, 0);

	client->run_dir = join(here ? here : "", run_dir);
	free(here);
	client->path = client->run_dir ? join(client->run_dir, BOARD_NAME) : NULL;
	client->board = map_zeroes(sizeof(struct board));
	client->counters = map_zeroes(COUNTERS_BYTES);
	if (!client->path || !client->board || !client->counters)
		return -ENOMEM;
	client->clock_offset_ns = clock_offset_ns();
	int result = attach(client);
	return result < 0 && result != -ENOENT ? result : start_keeper(client);
}

int blkcast_open(const char *run_dir, struct blkcast **client)
{
	*client = malloc(sizeof(**client));
	if (!*client)
		return -ENOMEM;
	**client = (struct blkcast){
		.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
	int result = prepare(*client, run_dir ? run_dir : DEFAULT_RUN_DIR);
	if (result < 0) {
		blkcast_close(*client);
		*client = NULL;
	}
	return result;
}

void blkcast_close(struct blkcast *client)
{
	if (!client)
		return;
	/* After a fork the child has no keeper. */
	if (client->owner == getpid()) {
		pthread_mutex_lock(&client->lock);
		client->closing = true;
		pthread_cond_signal(&client->wake);
		pthread_mutex_unlock(&client->lock);
		pthread_join(client->keeper, NULL);
	}
	if (client->board)
		munmap((void *)client->board, sizeof(struct board));
	if (client->fd >= 0)
		close(client->fd);
	if (client->counters)
		munmap((void *)client->counters, COUNTERS_BYTES);
	free(client->run_dir);
	free(client->path);
	free(client);
}
