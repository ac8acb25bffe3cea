#include "agent/learn/schedule.h"

/* A disk that has a net is in less of a hurry. */
#define NET_EAGER_ROUNDS 2

void schedule_observe(struct schedule *schedule, const struct workload *lately, bool losing)
{
	const char *shift = workload_shift(&schedule->learned, lately);

	if (shift || schedule->learned.ios == 0)
		schedule->learned = *lately;
	if (shift)
		schedule->rounds = 0;
	if (shift || (losing && !schedule->urgent_reason))
		schedule->urgent_reason = shift ? shift : "the rule is doing better";
}

const char *schedule_due(const struct schedule *schedule, uint64_t added, int64_t now_ns)
{
	int64_t waited_ns = now_ns - schedule->last_round_ns;

	if (added - schedule->added_at_round < SCHEDULE_FRESH_IOS)
		return NULL;
	if (schedule->urgent_reason && waited_ns >= SCHEDULE_GAP_NS)
		return schedule->urgent_reason;
	return waited_ns >= schedule->gap_ns ? "on schedule" : NULL;
}

void schedule_restart(struct schedule *schedule, bool has_net, uint64_t added, int64_t now_ns)
{
	bool eager = schedule->rounds++ < (has_net ? NET_EAGER_ROUNDS : SCHEDULE_EAGER_ROUNDS);

	schedule->gap_ns = eager ? SCHEDULE_GAP_NS : 2 * schedule->gap_ns;
	if (schedule->gap_ns > schedule->period_ns)
		schedule->gap_ns = schedule->period_ns;
	schedule->last_round_ns = now_ns;
	schedule->added_at_round = added;
	schedule->urgent_reason = NULL;
}
