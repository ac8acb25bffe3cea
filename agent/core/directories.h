/* The agent's two directories. Only one agent at a time can hold either. */
#ifndef AGENT_CORE_DIRECTORIES_H
#define AGENT_CORE_DIRECTORIES_H

#include "agent/core/account.h"

#define DEFAULT_STATE_DIR "/var/lib/blkcast"
#define AGENT_FOLDER \
	"disks" /* in the state directory, and the only one that the agent's user owns */
#define DEFAULT_RUN_DIR "/run/blkcast"

/* Descriptors, or -1. */
struct folders {
	int state, run;
};

/*
 * Makes and locks both, while still root, and moves into the models folder, which it gives to the
 * account. A directory that already exists keeps its owner and mode, as it may be /tmp or /run.
 * folders_close is safe after a failure.
 */
int folders_open(struct folders *folders, const char *state_dir, const char *run_dir,
		 const struct account *account, struct error *err);
void folders_close(struct folders *folders);

#endif
