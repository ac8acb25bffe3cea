/* The inside of a struct blkcast. */
#ifndef CLIENT_HANDLE_H
#define CLIENT_HANDLE_H

#include <pthread.h>
#include <sys/types.h>

#include "client/blkcast.h"
#include "client/board.h"

struct blkcast {
	/* Zeroes at first. A new one is mapped over the old, so these pointers never change. */
	const struct board *board;
	const struct disk_counters *counters;
	_Atomic uint64_t counters_id; /* 0 while there are none */
	int64_t clock_offset_ns;      /* of this time namespace from the host's */

	/* The keeper thread's. */
	char *run_dir, *path;
	int fd;
	pid_t owner;
	pthread_t keeper;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool closing;
};

BLKCAST_PRIVATE bool blkcast_map_over(const void *place, size_t bytes, int fd);

/* If the board names counters that are not mapped yet. Without them, estimates are only older. */
BLKCAST_PRIVATE void blkcast_attach_counters(struct blkcast *client);

#endif
