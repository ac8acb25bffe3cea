/*
 * What a reader would gain from a copy of its data on a second disk like the traced one.
 *
 * The second disk is the same stretch of the trace, at another time. Each read is offered the
 * forecast and the latency of another read of its size, drawn at random. So that disk is slow as
 * often as the first, but independently, and moving reads blindly gains nothing. No load moves:
 * both disks behave, and are forecast, as recorded.
 */
#ifndef MODEL_LATENCY_TRAIN_SECOND_DISK_H
#define MODEL_LATENCY_TRAIN_SECOND_DISK_H

#include "model/latency/net/model.h"

/* About how old the agent's part of an estimate is, when a live reader uses it. */
#define SECOND_DISK_LEAST_AGE_NS (750 * NS_PER_US)

/* A percentile needs ten reads beyond it. Without a p99, there are no figures at all. */
#define SECOND_DISK_MIN_READS 1000
#define SECOND_DISK_MIN_READS_P999 10000

/* Hedging sends each read to the first disk, and goes by the rule's estimates. */
enum read_policy { READ_AS_RECORDED, READ_BY_NET, READ_BY_RULE, READ_HEDGED, READ_POLICIES };

/* A figure is NaN if it does not apply, or has too few reads to rest on. */
struct read_outcome {
	double mean_ns, p99_ns, p999_ns;
	double moved;  /* the share of reads that the second disk answered */
	double extra;  /* the share that were sent twice */
	double dodged; /* see lateness.h */
};

struct second_disk {
	uint64_t reads, late_reads;
	int64_t age_ns;
	bool has_head; /* without one, the net gives no time, and its outcome is all NaN */
	struct read_outcome outcomes[READ_POLICIES];
};

/*
 * For the reads that succeeded, from row `first` on. The agent's part is as old as the model's
 * delay, if that is above the least age. The same input gives the same figures.
 */
int second_disk_estimate(struct second_disk *result, const struct latency_model *model,
			 struct trace trace, size_t first, struct error *err);

#endif
