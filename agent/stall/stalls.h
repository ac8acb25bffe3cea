/*
 * The stage that finds each disk's stalls, and keeps them with the events. It adds `stalled` and
 * `stalls` to a disk's status, and `stalls` and `stall_store` to the host's.
 */
#ifndef AGENT_STALL_STALLS_H
#define AGENT_STALL_STALLS_H

#include "agent/hotplug/presence.h"
#include "agent/stall/keeper.h"

#define STALLS_DEFAULT_SPACE_BYTES (64 << 20)

struct stall_services {
	const struct tracing *tracing;
	struct presence *presence;
	struct events *events;
	const struct state_dir *dir;
};

struct stalls {
	struct stage stage;
	struct stall_services services;
	int64_t limit_ns; /* see STALL_LIMIT_NS */
	struct logbook logbook;
	struct keeper keeper; /* start and stop its worker */
	uint64_t event_cursor;

	pthread_mutex_t lock; /* for each disk's state, and what follows */
	size_t excerpt_ios;   /* in the excerpts that are still growing */
};

void stalls_init(struct stalls *stalls, struct disk_table *table, struct stall_services services,
		 uint64_t space_bytes, int64_t limit_ns);

/* For a stop, after the last event and before the keeper's worker: ends the open stalls. */
void stalls_finish(struct stalls *stalls);

void stalls_free(struct stalls *stalls);

#endif
