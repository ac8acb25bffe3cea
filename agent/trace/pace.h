/* How soon to look at a disk again. Each look costs a wake-up, so it depends on who is reading. */
#ifndef AGENT_TRACE_PACE_H
#define AGENT_TRACE_PACE_H

#include "client/board.h"
#include "units/units.h"

#define PACE_READ_NS (150 * NS_PER_US) /* while events flow and a client reads the board */
#define PACE_UNREAD_NS (2 * NS_PER_MS) /* with no client, enough to keep the live score honest */
#define PACE_UNREAD_SLOW_NS (300 * NS_PER_US)
#define PACE_STALLED_NS                                                          \
	NS_PER_MS /* for a client, while no event comes but the verdict can move \
		   */
#define PACE_POLL_FOR_NS (4 * NS_PER_MS) /* after the last event; then the ring wakes us */

struct pace_case {
	int64_t quiet_ns;
	bool has_readers, slow;
	bool changing; /* I/O is in flight, or the disk is being eased back in */
};

struct pace {
	int64_t rest_ns;
	bool wake_on_event;
};

static inline struct pace pace_for(struct pace_case now)
{
	if (now.quiet_ns < PACE_POLL_FOR_NS)
		return (struct pace){now.has_readers ? PACE_READ_NS
				     : now.slow	     ? PACE_UNREAD_SLOW_NS
						     : PACE_UNREAD_NS,
				     false};
	if (now.has_readers && now.changing)
		return (struct pace){PACE_STALLED_NS, true};
	/* Ages are logarithms to the forecaster, so each doubling of the silence gets one look. */
	return (struct pace){now.quiet_ns < BOARD_HEARTBEAT_NS ? now.quiet_ns : BOARD_HEARTBEAT_NS,
			     true};
}

#endif
