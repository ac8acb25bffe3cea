/* All of the library that makes system calls. */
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

/* In two steps, so that a failure to map leaves the old board in place under any lookup. */
static bool map_over(const struct board *board, int fd)
{
	void *fresh = mmap(NULL, sizeof(*board), PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (fresh == MAP_FAILED)
		return false;
	if (mremap(fresh, sizeof(*board), sizeof(*board), MREMAP_MAYMOVE | MREMAP_FIXED, board) !=
	    MAP_FAILED)
		return true;
	munmap(fresh, sizeof(*board));
	return false;
}

/*
 * The read lock tells the agent that someone wants fresh verdicts. Unlike a connection, it outlasts
 * a restart of the agent and a fork of this process.
 */
static int attach(struct blkcast *client)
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
	    !map_over(client->board, fd)) {
		close(fd);
		return -ENOENT;
	}
	fcntl(fd, F_OFD_SETLK, &reader);
	if (client->fd >= 0)
		close(client->fd);
	client->fd = fd;
	return 0;
}

/* For an agent that starts after us, or whose run directory is made anew. */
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

static int prepare(struct blkcast *client, const char *run_dir)
{
	void *blank =
		mmap(NULL, sizeof(struct board), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (blank == MAP_FAILED)
		return -ENOMEM;
	client->board = blank;
	/* The program may change directory before the keeper next looks. */
	char *here = *run_dir == '/' ? NULL : getcwd(NULL, 0), *path;
	int length = asprintf(&path, "%s/%s/" BOARD_NAME, here ? here : "", run_dir);
	free(here);
	if (length < 0)
		return -ENOMEM;
	client->path = path;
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
	free(client->path);
	free(client);
}

/* Each btrfs subvolume has a device number of its own. The agent knows only the filesystem's. */
static uint64_t device_of_mount(uint64_t mount_id, uint64_t otherwise)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL, *rest;
	size_t room = 0;

	while (mounts && getline(&line, &room, mounts) > 0) {
		if (strtoull(line, &rest, 10) != mount_id || !(rest = strchr(rest + 1, ' ')))
			continue;
		unsigned major = (unsigned)strtoul(rest, &rest, 10);
		otherwise = makedev(major, (unsigned)strtoul(rest + 1, NULL, 10));
		break;
	}
	free(line);
	if (mounts)
		fclose(mounts);
	return otherwise;
}

static int find(int fd, const char *path, int flags, struct blkcast_disk *disk)
{
	struct statx file;

	disk->device = 0;
	if (statx(fd, path, flags, STATX_TYPE | STATX_MNT_ID, &file) < 0)
		return -errno;
	disk->device = S_ISBLK(file.stx_mode) ? makedev(file.stx_rdev_major, file.stx_rdev_minor)
					      : makedev(file.stx_dev_major, file.stx_dev_minor);
	if (major(disk->device) == 0 && file.stx_mask & STATX_MNT_ID)
		disk->device = device_of_mount(file.stx_mnt_id, disk->device);
	return 0;
}

int blkcast_find_path(const char *path, struct blkcast_disk *disk)
{
	return find(AT_FDCWD, path, 0, disk);
}

int blkcast_find_fd(int fd, struct blkcast_disk *disk)
{
	return find(fd, "", AT_EMPTY_PATH, disk);
}
