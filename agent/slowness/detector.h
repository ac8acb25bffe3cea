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
	bool slow, suspect;
	double ratio; /* NaN before anything was judged, and during a stall */
};

void detector_init(struct detector *detector, const struct disk *disk, struct events *events);

/* About once a second, with the I/Os that have ended since. */
struct slowness_state detector_update(struct detector *detector, const struct io *ios, size_t count,
				      const struct monitor_status *now);
struct slowness_state detector_state(struct detector *detector);

/* No more will be known of the disk, so an open event is closed with that reason. */
void detector_end(struct detector *detector, const char *reason);

void detector_get_baseline(struct detector *detector, struct baseline *usual);
/* Takes up a stored baseline, and closes an event that a crash left open. */
void detector_resume(struct detector *detector, const struct baseline *usual, bool event_open);

/* NULL if it has none. */
void detector_set_peers(struct detector *detector, const struct baseline *typical);

#endif
