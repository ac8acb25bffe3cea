/* Reads a disk's ring of events through its memory map; see bpf/ring.h. It makes no system call. */
#ifndef AGENT_TRACE_RING_H
#define AGENT_TRACE_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/core/helper_client.h"

struct ring {
	const struct helper *helper; /* NULL until the helper has made the ring */
	uint32_t index;
	struct ring_state *state;
	const struct ring_slot *slots;
	uint64_t slot_count, position;

	int doorbell;
	unsigned long *rings_heard;
	const unsigned long *rings_made;
};

/* Has the helper make one, which no disk feeds yet. ring_close is safe after a failure. */
int ring_open(struct ring *ring, const struct helper *helper, struct error *err);
void ring_close(struct ring *ring);

/* Copies out up to `most` events, and returns how many. */
size_t ring_read(struct ring *ring, struct event *events, size_t most);

/* Ever, for want of room. */
uint64_t ring_lost_events(const struct ring *ring);

/* The request of the last issue among them; 0 if there was none. */
uint64_t ring_lost_issue(const struct ring *ring);

/* Has the next event make `doorbell` readable. Returns false if one has come already. */
bool ring_arm(struct ring *ring);

#endif
