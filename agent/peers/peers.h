/*
 * The stage that finds a disk slower than its peers, over hours. The main thread samples and judges
 * the disks, and a thread of the stage's own loads and stores their records. It only reports.
 */
#ifndef AGENT_PEERS_PEERS_H
#define AGENT_PEERS_PEERS_H

#include "agent/slowness/slowness.h"

/* Start and stop it through its worker, whose clock it keeps and whose last act is to store. */
struct peers_stage {
	struct stage stage;
	struct worker worker;
	const struct slowness *slowness; /* for which disks are paused or accepted */
	struct events *events;
	const struct state_dir *state_dir;

	/* For `now_s` and each disk's judgement. No file is read or written under it. */
	pthread_mutex_t lock;
	int64_t now_s; /* since the first tick */
	int64_t first_tick_ns;
};

void peers_stage_init(struct peers_stage *peers, struct disk_table *table,
		      const struct slowness *slowness);

#endif
