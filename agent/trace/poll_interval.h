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
#define PACE_QUICKEST_NS (250 * NS_PER_US)
#define PACE_SLOWEST_NS (1000 * NS_PER_US)
#define PACE_IOS 3

/* With no client, just enough for the live score to show what the forecaster can do. */
#define PACE_UNREAD_NS (1500 * NS_PER_US)
#define PACE_UNREAD_SLOW_NS (500 * NS_PER_US)

/* On a disk busier than this, draining its ring is all that is worth a wake-up with no client. */
#define PACE_BUSY_GAP_NS (100 * NS_PER_US)
#define PACE_UNREAD_BUSY_NS (3000 * NS_PER_US)

/* After the last event. Then the ring wakes us. */
#define PACE_POLL_FOR_NS (4 * NS_PER_MS)

struct pace_case {
	int64_t quiet_ns;
	bool has_readers;
	bool slow;	/* or about to look it */
	bool changing;	/* I/O is in flight, or the disk is being eased back in */
	int64_t gap_ns; /* between recent I/Os */
};

struct pace {
	int64_t rest_ns;
	bool wake_on_event;
};

static inline struct pace pace_for(struct pace_case now)
{
	if (now.quiet_ns < PACE_POLL_FOR_NS && !now.has_readers && now.gap_ns < PACE_BUSY_GAP_NS)
		return (struct pace){PACE_UNREAD_BUSY_NS, false};
	if (now.quiet_ns < PACE_POLL_FOR_NS && !now.has_readers)
		return (struct pace){now.slow ? PACE_UNREAD_SLOW_NS : PACE_UNREAD_NS, false};
	if (now.quiet_ns < PACE_POLL_FOR_NS) {
		int64_t rest_ns = PACE_QUICKEST_NS;

		while (!now.slow && rest_ns < PACE_SLOWEST_NS &&
		       2 * rest_ns <= PACE_IOS * now.gap_ns)
			rest_ns *= 2;
		return (struct pace){rest_ns, false};
	}
	if (now.has_readers && now.changing)
		return (struct pace){PACE_SLOWEST_NS, true};
	/* Ages are logarithms to the forecaster, so each doubling of the silence gets one look. */
	return (struct pace){now.quiet_ns < BOARD_HEARTBEAT_NS ? now.quiet_ns : BOARD_HEARTBEAT_NS,
			     true};
}

#endif
