/*
 * How soon to look at a disk again. Each look costs a wake-up, so it depends on who is reading. The
 * rests are multiples of one another, so that disks can share wake-ups.
 */
#ifndef AGENT_TRACE_POLL_INTERVAL_H
#define AGENT_TRACE_POLL_INTERVAL_H

#include "base/units.h"
#include "client/board.h"

/*
 * While events flow and a client reads the board, a look comes every few I/Os, within these bounds.
 * Looking more often would spare few reads, and take the CPU from all of them.
 */
#define POLL_QUICKEST_NS (250 * NS_PER_US)
#define POLL_SLOWEST_NS (1000 * NS_PER_US)
#define POLL_IOS 3

/* With no client, just enough for the live score to show what the forecaster can do. */
#define POLL_UNREAD_NS (1500 * NS_PER_US)
#define POLL_UNREAD_SLOW_NS (500 * NS_PER_US)

/* On a disk busier than this, draining its ring is all that is worth a wake-up with no client. */
#define POLL_BUSY_GAP_NS (100 * NS_PER_US)
#define POLL_UNREAD_BUSY_NS (3000 * NS_PER_US)

/* After the last event. Then the ring wakes us. */
#define POLL_FOR_NS (4 * NS_PER_MS)

struct poll_activity {
	int64_t quiet_ns;
	bool has_readers;
	bool slow;	/* or about to look it */
	bool changing;	/* I/O is in flight, or the disk is being eased back in */
	int64_t gap_ns; /* between recent I/Os */
};

struct poll_interval {
	int64_t rest_ns;
	bool wake_on_event;
};

static inline struct poll_interval poll_interval_for(struct poll_activity now)
{
	if (now.quiet_ns < POLL_FOR_NS && !now.has_readers && now.gap_ns < POLL_BUSY_GAP_NS)
		return (struct poll_interval){POLL_UNREAD_BUSY_NS, false};
	if (now.quiet_ns < POLL_FOR_NS && !now.has_readers)
		return (struct poll_interval){now.slow ? POLL_UNREAD_SLOW_NS : POLL_UNREAD_NS,
					      false};
	if (now.quiet_ns < POLL_FOR_NS) {
		int64_t rest_ns = POLL_QUICKEST_NS;

		while (!now.slow && rest_ns < POLL_SLOWEST_NS &&
		       2 * rest_ns <= POLL_IOS * now.gap_ns)
			rest_ns *= 2;
		return (struct poll_interval){rest_ns, false};
	}
	if (now.has_readers && now.changing)
		return (struct poll_interval){POLL_SLOWEST_NS, true};
	/* Ages are logarithms to the forecaster, so each doubling of the silence gets one look. */
	return (struct poll_interval){
		now.quiet_ns < BOARD_HEARTBEAT_NS ? now.quiet_ns : BOARD_HEARTBEAT_NS, true};
}

#endif
