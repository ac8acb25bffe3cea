/*
 * The thread that loads the logbook, mirrors it in stalls.db and writes the kept traces. It alone
 * waits on the state directory, and what it could not store it tries again.
 */
#ifndef AGENT_STALL_KEEPER_H
#define AGENT_STALL_KEEPER_H

#include "agent/core/worker.h"
#include "agent/stall/trace_files.h"

#define KEEPER_MOST_WAITING 32
#define KEEPER_MOST_WAITING_IOS (4 * (size_t)EXCERPT_MOST_IOS)

struct keeper {
	struct worker worker; /* start and stop it */
	struct trace_files files;
	int64_t first_rows[RECORD_KINDS];
	int64_t retry_at_ns;

	pthread_mutex_t lock;
	struct excerpt *waiting[KEEPER_MOST_WAITING + 1];
	size_t waiting_count;
};

void keeper_init(struct keeper *keeper, struct logbook *logbook, const struct state_dir *dir,
		 uint64_t space_bytes);
void keeper_free(struct keeper *keeper);

/* Takes it over. When too many wait, those of least worth are dropped. For any thread. */
void keeper_offer(struct keeper *keeper, struct excerpt *excerpt);

/* One round of the thread's work. Returns whether all is stored. */
bool keeper_store(struct keeper *keeper);

#endif
