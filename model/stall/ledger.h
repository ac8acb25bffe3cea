/*
 * Sums up every I/O of one disk by process and op, a quarter of a second at a time. It is cheap
 * enough for the tracer: it allocates nothing, and takes a few nanoseconds for each call.
 */
#ifndef MODEL_STALL_LEDGER_H
#define MODEL_STALL_LEDGER_H

#include "model/latency/threshold.h"
#include "model/stall/typical.h"

#define SLICE_NS (250 * NS_PER_MS)
#define SLICE_ENTRIES 128
#define SLICE_WAITERS 16

/*
 * When a slice has few entries left, further processes are summed by owner, with a `pid` of 0. When
 * it has none, they are summed as owner 0.
 */
struct slice_entry {
	uint32_t owner, pid;
	uint8_t op;
	uint32_t issued;
	uint64_t bytes; /* issued */

	/* The rest is of the I/Os that ended. Their times include the wait before the driver. */
	uint32_t ended, failed; /* a failed discard is only a feature that the disk lacks */
	uint32_t late;		/* the failed ones too */
	uint32_t slow;		/* reads and writes whose latency alone was over the threshold */
	int64_t time_ns, worst_ns;
	int64_t wait_ns;  /* the part of `time_ns` that was before the driver */
	int64_t usual_ns; /* what they would have taken at their classes' means */
	int64_t lost_ns;  /* what the late ones took beyond the typical time */
	int64_t late_ns;  /* the time during which at least one of the late ones was waited for */
	int64_t first_late_ns,
		last_late_ns; /* the first of their submissions, and their last end */
};

/* How the disk stands at the end of a slice. */
struct slice_end {
	int64_t now_ns;
	bool has_oldest;
	struct io oldest; /* the read, write or flush that has been in flight for longest */
	bool resetting;	  /* its controller is known to take no I/O */
	bool has_gap;	  /* events were lost */
};

/* The I/Os in flight that are already late. The last place sums the rest, as owner 0. */
struct slice_waiters {
	size_t count;
	struct slice_waiter {
		uint32_t owner, pid;
		uint8_t op;
		uint32_t ios;
		int64_t lost_ns, worst_ns; /* so far */
	} each[SLICE_WAITERS];
};

struct slice {
	int64_t start_ns;
	struct slice_end end;
	struct slice_waiters waiters;
	uint64_t moved, moved_bytes; /* the reads and writes that ended well */
	uint32_t failovers;
	uint32_t held_back;	   /* I/Os that were late only by their wait before the driver */
	uint64_t ahead_sum;	   /* of the work that each I/O met in flight; see struct io */
	uint16_t least_late_ahead; /* the least that a late one met */
	struct typical_sample samples[TYPICAL_CLASSES];
	size_t count;
	struct slice_entry entries[SLICE_ENTRIES];
};

/* The part of a slice that is in use, which is all that a copy needs. */
static inline size_t slice_bytes(const struct slice *slice)
{
	return offsetof(struct slice, entries) + slice->count * sizeof(slice->entries[0]);
}

struct ledger {
	struct typical typical;	    /* from stall_finder_typical. It may be a little old */
	struct threshold threshold; /* zero while there is none */
	uint8_t places[4 * SLICE_ENTRIES];
	struct slice slice;
};

/* Starts the next slice. Before the first, zero the ledger. */
void ledger_begin(struct ledger *ledger, int64_t now_ns);

void ledger_issue(struct ledger *ledger, const struct io *io);

/* In the order of their ends. One whose outcome is IO_LOST or IO_UNFINISHED is ignored. */
void ledger_end(struct ledger *ledger, const struct io *io);

/*
 * For each I/O that is still in flight, just before the slice is closed. It may be left out, and
 * then only the oldest is known to wait.
 */
void ledger_wait(struct ledger *ledger, const struct io *io, int64_t now_ns);

static inline bool ledger_is_due(const struct ledger *ledger, int64_t now_ns)
{
	return now_ns - ledger->slice.start_ns >= SLICE_NS;
}

/* The slice is valid until the next ledger_begin. It may be longer than SLICE_NS. */
const struct slice *ledger_close(struct ledger *ledger, struct slice_end end);

#endif
