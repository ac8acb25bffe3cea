/* The sums of one disk's I/O over a short time. Every judgement is made from these alone. */
#ifndef MODEL_ACCOUNT_SLICE_H
#define MODEL_ACCOUNT_SLICE_H

#include "model/account/flow.h"

/* Its I/O lies within this time of its start. One that ends in silence may be longer. */
#define SLICE_NS (50 * NS_PER_MS)
#define SLICE_ENTRIES 128

/* A younger I/O that seems to be in flight may have ended unseen, and not been audited yet. */
#define SURELY_PENDING_NS (500 * NS_PER_MS)

/*
 * One op of one process. When a slice has few entries left, further processes are summed by owner,
 * with a `pid` of 0. When it has none, they are summed as owner 0.
 */
struct slice_entry {
	uint32_t owner, pid;
	uint8_t op;
	uint32_t issued, sequential;
	uint64_t bytes;	   /* issued */
	double flushed_ns; /* what its writes added to the price of flushes */

	/* Of the I/Os that ended. Their times include the wait before the driver. */
	uint32_t ended, failed; /* a failed discard is only a feature that the disk lacks */
	uint32_t late;		/* slow against their service, or failed */
	uint32_t slow; /* reads and writes whose latency was over the forecaster's threshold */
	int64_t time_ns, wait_ns, service_ns;
	int64_t lost_ns, worst_ns;	     /* of the late ones, beyond their service */
	int64_t first_late_ns, last_late_ns; /* their first submission, and their last end */

	/* Of those that are still in flight and overdue. */
	uint32_t waiting;
	double waited_ns;
	int64_t longest_ns;
};

/* The I/Os of one class that ended. Those that may have had to wake the drive are left out. */
struct class_sums {
	uint8_t class;
	float ios; /* that succeeded; the sums are theirs */
	float latency_ns, log_latency;
	float met[MET_COUNT];
};

struct slice {
	int64_t start_ns, end_ns;
	bool resetting; /* its controller is known to take no I/O */
	bool has_gap;	/* events were lost, or the slice could not be closed in time */
	uint32_t failovers;
	uint32_t woke[IO_DISCARD + 1]; /* I/Os that were slow, but no slower than a wake-up */

	/* The oldest overdue I/O in flight, with its age as its latency. That is 0 if there is
	 * none. */
	struct io oldest;
	int64_t silent_ns; /* for how long that one has waited with nothing ending */
	int64_t frozen_ns; /* the longest such time that came to an end, if it was far too long */
	double held_ns;	   /* for how long flushes and discards may yet hold the drive */

	struct flow flow;
	struct rates rates; /* as they stood */
	size_t entry_count, class_count;
	const struct slice_entry *entries;
	const struct class_sums *classes;
};

#define FOR_EACH_ENTRY(entry, slice)                               \
	for (const struct slice_entry *(entry) = (slice)->entries; \
	     (entry) < (slice)->entries + (slice)->entry_count; (entry)++)

static inline double slice_seconds(const struct slice *slice)
{
	return (double)(slice->end_ns - slice->start_ns) / NS_PER_S;
}

#endif
