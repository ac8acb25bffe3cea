/*
 * Follows one disk for lasting slowness, and raises the events. Any thread but the tracer may call.
 */
#ifndef AGENT_SLOWNESS_DETECTOR_H
#define AGENT_SLOWNESS_DETECTOR_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "model/slowness/baseline_file.h"

/* Takes over the event. */
typedef void announce_fn(void *context, json_object *event);

struct detector {
	pthread_mutex_t lock;
	const struct disk *disk;
	announce_fn *announce;
	void *context;
	int64_t since_ns;	/* on the wall clock, when it was called sick; 0 if not known */
	int64_t judged_from_ns; /* after a pause */
	unsigned acceptances;	/* in this run */
	bool accepted, ended, judging;
	struct cost *peer;
	struct lasting lasting;
};

struct slowness_state {
	struct health_verdict verdict;
	bool slow;     /* it is sick */
	bool avoided;  /* it is sick or unproven, so reads should go elsewhere */
	bool paused;   /* the operator has paused judging and steering, so the rest is as it was */
	bool judging;  /* its last slice was no part of a pause */
	bool loading;  /* what an earlier run knew of it has not been read yet */
	bool accepted; /* the operator has accepted its speed, so it has no peers and is none */
	bool was_slow; /* this run has found it sick, now or earlier */
};

/* It must be zeroed. Most of it is then never touched, and takes no memory. */
void detector_init(struct detector *detector, const struct disk *disk, announce_fn *announce,
		   void *context);
void detector_free(struct detector *detector);

struct detector_moment {
	int64_t wall_ns;
	unsigned time_scale; /* see struct lasting */
	bool paused;
};

/* Takes each slice in turn, and gives the prices for the next. Returns whether it raised an event.
 */
bool detector_take(struct detector *detector, const struct slice *slice, struct detector_moment now,
		   struct prices *prices);
struct slowness_state detector_state(struct detector *detector);

/* Adds `slowness` under that key, and the `op`, `latency_ns` and `usual_ns` whose ratio it is. */
void verdict_put_json(json_object *object, const char *ratio_key, struct health_verdict verdict);

/* The disk has gone, so an open event is closed. */
void detector_end(struct detector *detector);

/* Forgets the baseline and any sickness, so that the next I/O sets what is normal. */
void detector_accept(struct detector *detector, bool keep_peers);

/* `cost` is zeroed, or holds another. */
void detector_get_cost(struct detector *detector, struct cost *cost);
double detector_log_slower(struct detector *detector, const struct cost *than);

/* Fills in all but `unresponsive`. Returns false once the disk has gone. */
bool detector_get_record(struct detector *detector, struct baseline_file *record);
unsigned detector_acceptances(struct detector *detector);

/* Takes up what was stored, and announces a sickness that goes on. */
void detector_resume(struct detector *detector, const struct baseline_file *stored);

/* The cost model of a like disk, which is copied. NULL if it has none. */
void detector_set_peer(struct detector *detector, const struct cost *peer);

#endif
