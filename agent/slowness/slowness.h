/*
 * Follows one disk for lasting slowness, and raises the events. Any thread but the tracer may call.
 */
#ifndef AGENT_SLOWNESS_SLOWNESS_H
#define AGENT_SLOWNESS_SLOWNESS_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "agent/trace/monitor.h"
#include "model/slowness/lasting.h"

struct slowness {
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

void slowness_init(struct slowness *slowness, const struct disk *disk, struct events *events);

/* About once a second, with the I/Os that have ended since. */
struct slowness_state slowness_judge(struct slowness *slowness, const struct io *ios, size_t count,
				     const struct monitor_status *now);
struct slowness_state slowness_state(struct slowness *slowness);

/* No more will be known of the disk, so an open event is closed with that reason. */
void slowness_end(struct slowness *slowness, const char *reason);

void slowness_get_baseline(struct slowness *slowness, struct baseline *usual);
/* Takes up a stored baseline, and closes an event that a crash left open. */
void slowness_resume(struct slowness *slowness, const struct baseline *usual, bool event_open);

/* NULL if it has none. */
void slowness_set_peers(struct slowness *slowness, const struct baseline *typical);

#endif
