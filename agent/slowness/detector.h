/*
 * Follows one disk for lasting slowness, and raises the events. Any thread but the tracer may call.
 */
#ifndef AGENT_SLOWNESS_DETECTOR_H
#define AGENT_SLOWNESS_DETECTOR_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "agent/trace/monitor.h"
#include "model/slowness/lasting.h"

struct detector {
	pthread_mutex_t lock;
	const struct disk *disk;
	struct events *events;
	struct lasting lasting;
	struct monitor_status before;
	int64_t since_ns;
	bool ended;
	bool has_peers;
	struct baseline peers;
};

struct slowness_state {
	enum condition condition;
	bool slow;    /* it is sick */
	bool avoided; /* it is sick or unproven, so reads should go elsewhere */
	bool suspect; /* it was slow just now, whether or not that has lasted */
	bool paused;  /* the operator has paused judging and steering, so the rest is as it was */
	bool loading; /* what an earlier run knew of it has not been read yet */
	double ratio; /* finite while it is sick; NaN if there is no recent I/O to tell */
};

void detector_init(struct detector *detector, const struct disk *disk, struct events *events);

/* What the model is told of the time between two looks at a monitor. */
struct lasting_tick detector_tick(const struct monitor_status *before,
				  const struct monitor_status *now, const struct io *ios,
				  size_t count);

/* About once a second, with the I/Os that have ended since. */
struct slowness_state detector_update(struct detector *detector, const struct io *ios, size_t count,
				      const struct monitor_status *now, unsigned time_scale);
struct slowness_state detector_state(struct detector *detector);

/* No more will be known of the disk, so an open event is closed with that reason. */
void detector_end(struct detector *detector, const char *reason);

void detector_get_baseline(struct detector *detector, struct baseline *usual);
/* Takes up a stored baseline, and closes an event that a crash left open. */
void detector_resume(struct detector *detector, const struct baseline *usual, bool event_open);

/* NULL if it has none. */
void detector_set_peers(struct detector *detector, const struct baseline *typical);

#endif
