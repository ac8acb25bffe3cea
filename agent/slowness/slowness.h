/*
 * The stage that finds lasting slowness. The main thread runs each disk's detector, and a thread of
 * the stage's own loads and stores the baselines and the pauses.
 */
#ifndef AGENT_SLOWNESS_SLOWNESS_H
#define AGENT_SLOWNESS_SLOWNESS_H

#include "agent/core/state_dir.h"
#include "agent/core/worker.h"
#include "agent/slowness/detector.h"
#include "agent/slowness/pause_store.h"
#include "agent/trace/response.h"

/* In percent. Never 0, so that no pool can be emptied and a sick disk can show its recovery. */
#define FULL_WEIGHT 100U
#define LEAST_WEIGHT 1U
#define NO_WEIGHT 0U /* not known, and never to be given as a number */

/* Start and stop it through its worker, whose last act is to store the baselines. */
struct slowness {
	struct stage stage;
	struct worker worker;
	const struct tracing *tracing;
	struct events *events;
	const struct state_dir *state_dir;
	const struct response_stage *response;
	struct pauses *pauses;
	struct pause_store pause_store; /* the worker's */
	struct cost scratch;		/* the main thread's */

	_Atomic uint64_t tickets;
	pthread_mutex_t lock; /* for these two */
	uint64_t stored_ticket;
	struct error problem;
};

void slowness_init(struct slowness *slowness, struct disk_table *table,
		   const struct response_stage *response, struct pauses *pauses,
		   const struct state_dir *state_dir);

/* For any thread. */
struct slowness_state slowness_of(const struct slowness *slowness, const struct traced_disk *disk);

/*
 * The share of its usual load that a balancer should give the disk. There is none while the disk
 * may have been left sick by an earlier run, whose record has not been read yet.
 */
unsigned slowness_weight(struct slowness_state state);

/* See detector_accept. */
void slowness_accept(struct slowness *slowness, const struct traced_disk *disk, bool keep_peers);

/*
 * After an operator's order, which the main thread must not wait to see stored. The second says
 * whether that has been tried by now, and then `problem` is empty unless it failed.
 */
uint64_t slowness_store_soon(struct slowness *slowness);
bool slowness_has_stored(struct slowness *slowness, uint64_t ticket, struct error *problem);

#endif
