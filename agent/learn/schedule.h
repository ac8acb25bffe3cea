/* When a disk is next worth learning. It reads no clock: time is an argument. */
#ifndef AGENT_LEARN_SCHEDULE_H
#define AGENT_LEARN_SCHEDULE_H

#include "base/units.h"
#include "model/latency/train/workload.h"

#define SCHEDULE_GAP_NS (8 * NS_PER_S) /* the least time between two rounds */
#define SCHEDULE_FRESH_IOS 2000	       /* and the least new I/O */
#define SCHEDULE_EAGER_ROUNDS 6	       /* at the least gap, before the gap starts doubling */

/* Zero it, and set `period_ns`. */
struct schedule {
	int64_t period_ns;
	int64_t last_round_ns, gap_ns;
	uint64_t added_at_round;
	unsigned rounds; /* since the start, or the last urgent_reason */
	struct workload learned;
	const char *urgent_reason;
};

/* Tells it of the load lately, and whether the net has been losing to the rule on live I/O. */
void schedule_observe(struct schedule *schedule, const struct workload *lately, bool losing);

/* Why a round is due, or NULL if none is. `added` counts the I/Os ever added to the history. */
const char *schedule_due(const struct schedule *schedule, uint64_t added, int64_t now_ns);

/* Call it after calibration too, which starts the wait for the first round. */
void schedule_restart(struct schedule *schedule, bool has_net, uint64_t added, int64_t now_ns);

#endif
