/*
 * The stage that finds lasting slowness. The main thread runs each disk's detector, and a thread of
 * the stage's own loads and stores the baselines.
 */
#ifndef AGENT_SLOWNESS_SLOWNESS_H
#define AGENT_SLOWNESS_SLOWNESS_H

#include "agent/core/state_dir.h"
#include "agent/core/worker.h"
#include "agent/slowness/detector.h"
#include "agent/trace/tracing.h"

/* Start and stop it through its worker, whose last act is to store the baselines. */
struct slowness {
	struct stage stage;
	struct worker worker;
	const struct tracing *tracing;
	struct events *events;
	const struct state_dir *state_dir;
	struct baseline peers[BASELINE_MAX_PEERS]; /* the main thread's working space */
};

void slowness_init(struct slowness *slowness, struct disk_table *table,
		   const struct tracing *tracing, struct events *events,
		   const struct state_dir *state_dir);

/* For any thread. */
struct slowness_state slowness_of(const struct slowness *slowness, const struct traced_disk *disk);

/* Closes every open event, as the agent is stopping. */
void slowness_end_events(struct slowness *slowness);

#endif
