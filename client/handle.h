/* The inside of a struct blkcast. */
#ifndef CLIENT_HANDLE_H
#define CLIENT_HANDLE_H

#include <pthread.h>
#include <sys/types.h>

#include "client/blkcast.h"
#include "client/board.h"

struct blkcast {
	/*
	 * Zeroes until there is a board. A new one is mapped over the old, so this never changes.
	 */
	const struct board *board;
	int64_t clock_offset_ns; /* of this time namespace from the host's */

	/* The keeper thread's. */
	char *path;
	int fd;
	pid_t owner;
	pthread_t keeper;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool closing;
};

#endif
