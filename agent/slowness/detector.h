/*
 * Follows one disk for lasting slowness, and raises the events. Any thread but the tracer may call.
 */
#ifndef AGENT_SLOWNESS_DETECTOR_H
#define AGENT_SLOWNESS_DETECTOR_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "agent/trace/monitor.h"
#include "model/slowness/baseline_file.h"

struct detector {
	pthread_mutex_t lock;
	const struct disk *disk;
	struct events *events;
	struct lasting lasting;
	struct monitor_status before;
	int64_t since_ns;	/* on the wall clock, when it was called sick; 0 if not known */
	int64_t judged_from_ns; /* see struct slowness_state */
	unsigned acceptances;	/* in this run */
	bool accepted, ended;
	bool has_peers;
	struct baseline peers;
};

struct slowness_state {
	enum condition condition;
	bool slow;     /* it is sick */
	bool avoided;  /* it is sick or unproven, so reads should go elsewhere */
	bool suspect;  /* it was slow just now, whether or not that has lasted */
	bool paused;   /* the operator has paused judging and steering, so the rest is as it was */
	bool loading;  /* what an earlier run knew of it has not been read yet */
	bool accepted; /* the operator has accepted its speed, so it has no peers and is none */
	bool was_slow; /* this run has found it sick, now or earlier */
	double ratio;  /* finite while it is sick; NaN if there is no recent I/O to tell */
	/* I/O that was issued before this may belong to a pause. INT64_MAX while one lasts. */
	int64_t judged_from_ns;
};

/* How many of these, from the first, must teach nothing because of that. */
size_t slowness_count_paused(int64_t judged_from_ns, const struct io *ios, size_t count);

void detector_init(struct detector *detector, const struct disk *disk, struct events *events);

/* What the model is told of the time between two looks at a monitor. */
struct lasting_tick detector_tick(const struct monitor_status *before,
				  const struct monitor_status *now, const struct io *ios,
				  size_t count);

/* About once a second, with the I/Os that have ended since. Returns whether it raised an event. */
bool detector_update(struct detector *detector, const struct io *ios, size_t count,
		     const struct monitor_status *now, unsigned time_scale, bool paused);
struct slowness_state detector_state(struct detector *detector);

/* The disk has gone, so an open event is closed. */
void detector_end(struct detector *detector);

/* Forgets the baseline and any sickness, so that the next I/O sets what is normal. */
void detector_accept(struct detector *detector, bool keep_peers);

void detector_get_baseline(struct detector *detector, struct baseline *usual);

/* Fills in all but `unresponsive`. Returns false once the disk has gone. */
bool detector_get_record(struct detector *detector, struct baseline_file *record);
unsigned detector_acceptances(struct detector *detector);

/* Takes up what was stored, and announces a sickness that goes on. */
void detector_resume(struct detector *detector, const struct baseline_file *stored);

/* NULL if it has none. */
void detector_set_peers(struct detector *detector, const struct baseline *typical);

#endif
