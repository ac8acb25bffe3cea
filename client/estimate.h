/*
 * How long a read sent now would take, from the agent's snapshot and the disk's current counters.
 * Readers, the agent's live score and every replay run this same code. It makes no system call, and
 * rounds alike on every CPU.
 */
#ifndef CLIENT_ESTIMATE_H
#define CLIENT_ESTIMATE_H

#include <stdbool.h>

#include "client/head.h"

/* The I/O that is asked about. */
struct estimate_query {
	int64_t now_ns;
	float bytes;
	float usual_ns;	 /* for its size and direction */
	bool is_write;	 /* only in training and in `predict` */
	float enough_ns; /* unless 0: if the rule says more than this, the head is not asked */
};

/* What the snapshot and the counters show together. */
struct disk_now {
	const struct disk_counters *counters;
	float pending[2], pending_bytes[2]; /* reads, then writes */
	float new_issues, new_completions, new_write_bytes;
	float pause_ns[2];	      /* since the last read, and write; 0 while one is in flight */
	float oldest_age_ns, idle_ns; /* one of them is 0 */
	float since_issue_ns, since_completion_ns;
	uint64_t issues, completions; /* where the counters' times go next */
};

/* With no `counters`, nothing has happened since the snapshot. */
BLKCAST_PRIVATE void blkcast_estimate_disk(struct disk_now *disk, const struct snapshot *snapshot,
					   const struct disk_counters *counters, int64_t now_ns);

/*
 * By the head. With no head, no counters or a snapshot far behind them, by the rule: the usual
 * latency, plus what the queue adds, plus the excess of the last few reads or writes; or the age of
 * the oldest I/O in flight, if that is more.
 */
BLKCAST_PRIVATE float blkcast_estimate_ns(const struct head *head, const struct snapshot *snapshot,
					  const struct disk_now *disk,
					  const struct estimate_query *query);

/* The head's inputs, for training. It needs the counters. */
BLKCAST_PRIVATE void blkcast_estimate_inputs(float inputs[HEAD_INPUTS],
					     const struct snapshot *snapshot,
					     const struct disk_now *disk,
					     const struct estimate_query *query);

/* A read that takes longer is late: a switch, and a usual read elsewhere, would have been quicker.
 */
static inline float estimate_limit_ns(float usual_ns)
{
	return 2 * usual_ns + 1e4F;
}

/* A copy is clearly quicker if it wins even after its estimate is made this much worse. */
#define ESTIMATE_MARGIN 1.5F
#define ESTIMATE_MARGIN_NS 2e4F

/* A read leaves its preferred copy only for one that is expected to take no more than this. */
static inline float estimate_pick_bar_ns(float expected_ns)
{
	return (expected_ns - ESTIMATE_MARGIN_NS) / ESTIMATE_MARGIN;
}

/* The same, for the second try of a read that is overdue. */
static inline float estimate_hedge_bar_ns(float expected_ns, float slow_ns)
{
	return (expected_ns > slow_ns ? expected_ns : slow_ns) / ESTIMATE_MARGIN;
}

/* What is assumed of a disk that has yet to complete such an I/O: a busy hard disk. */
#define ESTIMATE_UNKNOWN_NS 2e7F

static inline float estimate_usual_ns(const float by_class_ns[SIZE_CLASSES], uint64_t bytes)
{
	return by_class_ns[size_class(bytes)] * size_beyond_classes(bytes);
}

/* Of its usual reads that a disk should get: all up to what is slow, and none from twice that. */
static inline float estimate_share(float expected_ns, float slow_ns)
{
	float share = 2 - expected_ns / slow_ns;

	return share > 0 ? (share < 1 ? share : 1) : 0;
}

/* About log2(|value|), within 0.09: the bits of a float, read as a number. */
static inline float estimate_log(float value)
{
	union {
		float number;
		int32_t bits;
	} pun = {value};

	return (float)((pun.bits & INT32_MAX) - 0x3f800000) * 0x1p-23F;
}

#endif
