/* The small net that runs in the reader, on top of the MobileNet's state in the snapshot. */
#ifndef CLIENT_HEAD_H
#define CLIENT_HEAD_H

#include "client/snapshot.h"

/* Every symbol of the static library has its prefix, and the shared one exports none of these. */
#define BLKCAST_PRIVATE __attribute__((visibility("hidden")))

/* Stored models depend on this order and meaning. All before HEAD_IS_WRITE are logarithms. */
enum head_input {
	HEAD_RULE, /* its slowdown */
	HEAD_BYTES,
	HEAD_USUAL,
	HEAD_PENDING,
	HEAD_PENDING_BYTES,
	HEAD_PENDING_WRITES,
	HEAD_PENDING_WRITE_BYTES,
	HEAD_OLDEST_AGE,
	HEAD_LAST_LATENCY,
	HEAD_SINCE_ISSUE,
	HEAD_SINCE_2_ISSUES,
	HEAD_SINCE_8_ISSUES,
	HEAD_SINCE_64_ISSUES,
	HEAD_SINCE_COMPLETION,
	HEAD_SINCE_4_COMPLETIONS,
	HEAD_SNAPSHOT_AGE,
	HEAD_NEW_ISSUES,
	HEAD_NEW_COMPLETIONS,
	HEAD_NEW_WRITE_BYTES,
	HEAD_IS_WRITE,
	HEAD_IN_STALL,
	HEAD_TIMER_DUE,
	HEAD_WRITING_NEAR,
	HEAD_WRITING_DUE,
	HEAD_INPUTS,
};

/* The head learns what to add to this share of the rule's answer. */
#define HEAD_RULE_SHARE 0.5F

/* One hidden layer, with ReLU. Its bias is the snapshot's `hidden`. */
struct head {
	float weight[HEAD_INPUTS][HEAD_UNITS];
	float low[HEAD_INPUTS], high[HEAD_INPUTS]; /* the range of the inputs in training */
	float out_weight[HEAD_UNITS];
	float out_bias;
};

/*
 * Log2 of the slowdown. Inputs are held to the range of training, and the rule's answer counts in
 * full beyond it, so a disk that is worse than any that the head has seen is not underestimated.
 */
BLKCAST_PRIVATE float blkcast_head_run(const struct head *head, const float hidden[HEAD_UNITS],
				       const float inputs[HEAD_INPUTS]);

#endif
