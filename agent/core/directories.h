/* The agent's two directories. Only one agent at a time can hold either. */
#ifndef AGENT_CORE_DIRECTORIES_H
#define AGENT_CORE_DIRECTORIES_H

#include <pthread.h>

#include "agent/core/account.h"
#include "agent/core/state_dir.h"
#include "client/board.h"

#define DEFAULT_STATE_DIR "/var/lib/blkcast"
/* The only parts of the state directory that the agent's user owns. Its group reads the second. */
#define STATE_SUBDIR "disks"
#define STALLS_SUBDIR "stalls"
#define STALLS_FILE_MODE 0640
#define DEFAULT_RUN_DIR "/run/blkcast"

struct directories {
	int run, state_lock; /* descriptors, or -1 */
	struct state_dir state, stalls;

	/* The process that opens the state directory, until it has no more to make. */
	pthread_mutex_t lock;
	pid_t opener;
	int opener_socket;
	bool has_answered;
};

#define DIRECTORIES_CLOSED \
	((struct directories){-1, -1, {-1}, {-1}, PTHREAD_MUTEX_INITIALIZER, 0, -1})

/*
 * Makes and locks both, while still root, and gives those two parts to the account. A directory
 * that already exists keeps its owner and mode, as it may be /tmp or /run. `dirs` starts as
 * DIRECTORIES_CLOSED, and directories_close is safe after a failure. Call it before starting any
 * thread. If the state directory has stalled, it returns without it, and those who use it wait.
 * If it is full, the parts are made once there is room.
 */
int directories_open(struct directories *dirs, const char *state_dir, const char *run_dir,
		     const struct account *account, struct error *err);

/* Ends that wait, for a stop: they find that nothing can be kept. */
void directories_give_up(struct directories *dirs);

void directories_close(struct directories *dirs);

#endif
