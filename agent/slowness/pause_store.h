/* Keeps the pauses between runs, as a firmware update may need a reboot. See docs/formats.md. */
#ifndef AGENT_SLOWNESS_PAUSE_STORE_H
#define AGENT_SLOWNESS_PAUSE_STORE_H

#include "agent/core/state_dir.h"
#include "agent/slowness/pauses.h"

/* Zero it to start. */
struct pause_store {
	bool loaded;
	uint64_t changes; /* of the pauses, when they were last written */
	uint64_t logged;  /* the same, when a failure to write them was last logged */
};

/* Loads them at the first call, and writes them if the file is behind. A failure is logged too. */
int pause_store_sync(struct pause_store *store, const struct state_dir *dir, struct pauses *pauses,
		     struct error *err);

#endif
