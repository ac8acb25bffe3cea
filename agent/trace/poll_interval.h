/*
 * How soon to look at a disk again. Each look costs a wake-up, and readers have the counters for
 * all that happens in between. The rests are multiples of one another, so that disks share
 * wake-ups.
 */
#ifndef AGENT_TRACE_POLL_INTERVAL_H
#define AGENT_TRACE_POLL_INTERVAL_H

#include "base/units.h"
#include "client/board.h"

/* While events flow. The second keeps the slow-run verdict fresh when it matters. */
#define POLL_NS (1500 * NS_PER_US)
#define POLL_SLOW_NS (500 * NS_PER_US)

/* On a disk busier than this, a verdict is out of date whenever it is read. */
#define POLL_BUSY_GAP_NS (100 * NS_PER_US)
#define POLL_BUSY_NS (3000 * NS_PER_US)

/* After the last event. Then the ring wakes us. */
#define POLL_FOR_NS (4 * NS_PER_MS)

struct poll_activity {
	int64_t quiet_ns;
	bool slow;	/* or about to look it */
	int64_t gap_ns; /* between recent I/Os */
};

struct poll_interval {
	int64_t rest_ns;
	bool wake_on_event;
};

static inline struct poll_interval poll_interval_for(struct poll_activity now)
{
	if (now.quiet_ns < POLL_FOR_NS && now.gap_ns < POLL_BUSY_GAP_NS)
		return (struct poll_interval){POLL_BUSY_NS, false};
	if (now.quiet_ns < POLL_FOR_NS)
		return (struct poll_interval){now.slow ? POLL_SLOW_NS : POLL_NS, false};
	/* Ages are logarithms to the forecaster, so each doubling of the silence gets one look. */
	return (struct poll_interval){
		now.quiet_ns < BOARD_HEARTBEAT_NS ? now.quiet_ns : BOARD_HEARTBEAT_NS, true};
}

#endif
