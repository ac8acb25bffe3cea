/* Reads a disk's ring of events through its memory map; see bpf/ring.h. It makes no system call. */
#ifndef AGENT_TRACE_RING_H
#define AGENT_TRACE_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/trace/ring_pool.h"

struct ring {
	const struct helper *helper; /* NULL until the helper has made the ring */
	uint32_t index;
	struct ring_state *state;
	struct ring_pool *pool;
	const struct ring_slot *own_slots;

	/* The one that is being read: its own, or a large one. */
	const struct ring_slot *slots;
	uint64_t slot_count, cursor;

	int doorbell;
	unsigned long *rings_heard;
	const unsigned long *rings_made;
};

/*
 * Has the helper make one, which no disk feeds yet. `pool` may be NULL if the helper makes no large
 * rings. ring_close is safe after a failure.
 */
int ring_open(struct ring *ring, const struct helper *helper, struct ring_pool *pool,
	      struct error *err);
void ring_close(struct ring *ring);

/* Copies out up to `most` events, and returns how many. */
size_t ring_read(struct ring *ring, struct event *events, size_t most);

/*
 * While it is wanted, the probes borrow a large ring as soon as there is a spare. Otherwise one
 * that was borrowed is returned, unless an event is waiting in it.
 */
void ring_want_large(struct ring *ring, bool wanted);

/* Ever, for want of room. */
uint64_t ring_lost_events(const struct ring *ring);

/* The request of the last issue among them; 0 if there was none. */
uint64_t ring_lost_issue(const struct ring *ring);

/* Has the next event make `doorbell` readable. Returns false if one has come already. */
bool ring_arm(struct ring *ring);

#endif
