/* Keeps a disk's baseline between runs, under the disk's identity. Failures are logged. */
#ifndef AGENT_SLOWNESS_BASELINE_STORE_H
#define AGENT_SLOWNESS_BASELINE_STORE_H

#include "agent/core/state_dir.h"
#include "agent/slowness/detector.h"

/* What was last stored, and when the next is due. Zero it, and load first. */
struct baseline_store {
	int64_t due_ns;
	uint64_t completed;
	bool slow, avoided;
};

void baseline_store_load(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector);

/* Writes only if there is news and it is time, which it always is when `stopping`. */
void baseline_store_save(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector, uint64_t completed, bool stopping);

#endif
