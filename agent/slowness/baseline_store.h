/* Keeps a disk's baseline and sickness between runs, under its identity. Failures are logged. */
#ifndef AGENT_SLOWNESS_BASELINE_STORE_H
#define AGENT_SLOWNESS_BASELINE_STORE_H

#include "agent/core/state_dir.h"
#include "agent/slowness/detector.h"

/* What was last stored, and when the next is due. Zero it, and load first. */
struct baseline_store {
	int64_t saved_ns, due_ns;
	uint64_t completed;
	struct slowness_state state;
	unsigned acceptances;
	bool unresponsive;
};

/* Returns whether the last run left the disk announced as unresponsive. */
bool baseline_store_load(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector);

/* What the detector does not know. */
struct baseline_news {
	uint64_t completed;
	bool unresponsive;
	bool stopping;
};

/* Writes only if there is news and it is time, which it always is when stopping. */
int baseline_store_save(struct baseline_store *store, const struct state_dir *dir,
			struct detector *detector, struct baseline_news news, struct error *err);

#endif
