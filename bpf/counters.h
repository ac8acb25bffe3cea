/*
 * A disk's counters: kept by the probes while a reader is attached, and mapped read-only by
 * readers. A replay keeps the same ones. The totals are only ever added to, and are read as changes
 * since the agent's last snapshot, so a missed event cannot make them drift.
 */
#ifndef BPF_COUNTERS_H
#define BPF_COUNTERS_H

#include <linux/types.h>

#define COUNTERS_ISSUE_TIMES 64
#define COUNTERS_COMPLETION_TIMES 8

/* A total holds bytes above a count of I/Os, so that one atomic add keeps both. */
#define COUNTERS_COUNT_BITS 24

struct counter_totals {
	__u64 issued[2], ended[2]; /* reads, then writes */
};

/*
 * The time of the n-th issue or completion, reads and writes together, is at n modulo the size.
 * Issues and completions have cache lines of their own, as they often run on different CPUs.
 */
struct disk_counters {
	__u64 issued[2];
	__u64 issue_ns[COUNTERS_ISSUE_TIMES];
	__u64 unused[6];
	__u64 ended[2];
	__u64 completion_ns[COUNTERS_COMPLETION_TIMES];
	__u64 unused_too[6];
};

static inline __u64 counters_amount(__u32 ios, __u32 bytes)
{
	return ((__u64)bytes << COUNTERS_COUNT_BITS) + ios;
}

static inline __u64 *counters_next_issue(struct disk_counters *counters)
{
	const __u64 *issued = counters->issued;

	return &counters->issue_ns[(issued[0] + issued[1]) % COUNTERS_ISSUE_TIMES];
}

static inline __u64 *counters_next_completion(struct disk_counters *counters)
{
	const __u64 *ended = counters->ended;

	return &counters->completion_ns[(ended[0] + ended[1]) % COUNTERS_COMPLETION_TIMES];
}

#ifndef __bpf__
/* What has ended is read first, so that it is never ahead of what was issued. */
static inline struct counter_totals counters_totals(const struct disk_counters *counters)
{
	struct counter_totals totals;

	for (int op = 0; op < 2; op++) {
		totals.ended[op] = __atomic_load_n(&counters->ended[op], __ATOMIC_ACQUIRE);
		totals.issued[op] = __atomic_load_n(&counters->issued[op], __ATOMIC_ACQUIRE);
	}
	return totals;
}
#endif

#endif
