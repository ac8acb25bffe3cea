/*
 * A disk's ring of events: a BPF array that any CPU adds to with one atomic instruction. The
 * kernel's own ring buffer takes a lock and touches several shared cache lines for each event,
 * which was most of what the probes cost. One is still used as a doorbell, to wake a reader that
 * has gone to sleep.
 *
 * A disk's own ring may be small. When that is three quarters full, or sooner if the reader asks,
 * a probe takes a spare large ring and moves the disk's head to it. The reader follows when it has
 * read all that came before. It moves the head back, at a moment when it has read everything.
 */
#ifndef BPF_RING_H
#define BPF_RING_H

#include "bpf/event.h"

/*
 * Each word of an event has a spare bit, which says on which lap of the ring it was written. So a
 * reader knows a whole event in whatever order its words arrive, and the writer needs no barrier.
 */
#define RING_WORDS 4
#define RING_LAP_BIT(word) ((word) == 1 ? 1ULL : 1ULL << 63)

struct ring_slot {
	__u64 words[RING_WORDS];
};

union ring_event {
	struct event event;
	__u64 words[RING_WORDS];
};

/* Set on the first lap, as a new ring is all zeroes. `slots` is a power of two. */
static inline __u64 ring_lap_mark(__u64 position, __u64 slots, int word)
{
	return position & slots ? 0 : RING_LAP_BIT(word);
}

/*
 * A ring is called full a little early, since probes that are already past that test still write.
 * There can be one of each program on each CPU.
 */
#define RING_SLOTS_A_CPU 32

static inline __u64 ring_limit(__u64 slots)
{
	return slots - slots / 8;
}

static inline __u64 ring_borrow_limit(__u64 slots)
{
	return slots - slots / 4;
}

/*
 * A cursor holds a position above the number of a large ring, or above 0 in the disk's own ring.
 * So one atomic add gives a probe both, and one exchange moves all later events to another ring.
 */
#define MAX_LARGE_RINGS 2048
#define RING_STEP ((__u64)MAX_LARGE_RINGS)

static inline __u64 ring_position(__u64 cursor)
{
	return cursor / RING_STEP;
}

static inline __u32 ring_number(__u64 cursor)
{
	return (__u32)(cursor % RING_STEP);
}

/* A queue of the large rings that no disk has. Only the agent adds to it. */
struct ring_spares {
	__u64 made, taken;
	__u16 numbers[MAX_LARGE_RINGS];
};

/* One for each ring. The probes take the first cache line for every event, and only read the
 * second. */
struct ring_state {
	__u64 head;	/* the cursor of the next event to be added */
	__u64 tails[2]; /* and of the next to be read, in its own ring and in a large one */
	__u64 asleep;	/* set by the reader, to have the doorbell rung for the next event */
	__u64 flusher, flush_asked_ns; /* who last asked for a flush, and when */
	__u64 padding[2];

	__u64 full; /* set by the probes, and cleared by the reader */
	__u64 lost_events;
	__u64 unannounced; /* set until an event has carried after_loss */
	__u64 lost_issue;  /* the request of the last issue that was dropped */
	__u64 wants_large; /* set by the reader while the disk is busy */
	__u64 borrowing; /* set by the one probe that moves the head, until the reader moves it back
			  */
	__u64 moved;	 /* where the head left its own ring, and the number that it went to */
	__u64 unused;
};

#endif
