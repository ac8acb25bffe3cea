/* How much memory a disk's load calls for. It rises at once, and falls only after a while. */
#ifndef AGENT_TRACE_PACE_H
#define AGENT_TRACE_PACE_H

#include <stdbool.h>

#include "base/units.h"

/* Events in a second, at two for an I/O. A small ring holds two seconds of the first. */
#define PACE_BUSY_EVENTS 8192
#define PACE_ACTIVE_EVENTS 256
#define PACE_HOLD_NS (5 * NS_PER_S)

/* Zero it to start. */
struct pace {
	int64_t second_ends_ns;
	uint64_t events;
	int64_t busy_until_ns, active_until_ns;
};

static inline void pace_add(struct pace *pace, uint64_t events, int64_t now_ns)
{
	if (now_ns >= pace->second_ends_ns) {
		pace->second_ends_ns = now_ns + NS_PER_S;
		pace->events = 0;
	}
	pace->events += events;
	if (events && pace->events >= PACE_BUSY_EVENTS)
		pace->busy_until_ns = now_ns + PACE_HOLD_NS;
	if (events && pace->events >= PACE_ACTIVE_EVENTS)
		pace->active_until_ns = now_ns + PACE_HOLD_NS;
}

static inline bool pace_is_busy(const struct pace *pace, int64_t now_ns)
{
	return now_ns < pace->busy_until_ns;
}

/* A trickle, such as a journal's commits, counts as idle. */
static inline bool pace_is_idle(const struct pace *pace, int64_t now_ns)
{
	return now_ns >= pace->active_until_ns;
}

#endif
