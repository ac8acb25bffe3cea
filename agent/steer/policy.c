#include "agent/steer/policy.h"

#define MOST_DOUBLINGS 3

static bool has_good_partner(const struct steer_input *now)
{
	for (size_t i = 0; i < now->array->count; i++) {
		const struct md_member *other = &now->array->members[i];

		if (i != now->member && other->in_sync && !other->write_mostly && !now->slow[i])
			return true;
	}
	return false;
}

static struct steer_decision decide_flagged(struct member_memory *memory,
					    const struct steer_input *now)
{
	int64_t hold_ns = now->gap_ns * (2 << (memory->trials < MOST_DOUBLINGS ? memory->trials
									       : MOST_DOUBLINGS));

	if (now->array->syncing)
		return (struct steer_decision){STEER_WAIT};
	if (!now->slow[now->member])
		return (struct steer_decision){STEER_CLEAR, "recovered"};
	if (!has_good_partner(now))
		return (struct steer_decision){STEER_CLEAR, "no other member is good"};
	if (now->array->write_behind)
		return (struct steer_decision){STEER_CLEAR, "write-behind was turned on"};
	if (now->now_ns - memory->changed_ns < hold_ns)
		return (struct steer_decision){STEER_WAIT};
	/* A flagged member gets no reads, and so could never show that they are quick again. */
	memory->trials++;
	return (struct steer_decision){STEER_CLEAR, "a trial, to see whether it has recovered"};
}

struct steer_decision steer_decide(struct member_memory *memory, const struct steer_input *now)
{
	if (!now->slow[now->member]) {
		memory->trials = 0;
		memory->overridden = false;
	}
	if (memory->flagged)
		return decide_flagged(memory, now);
	if (!now->slow[now->member] || memory->overridden)
		return (struct steer_decision){STEER_WAIT};
	const char *refusal = md_refusal(now->array, &now->array->members[now->member]);
	if (refusal || !has_good_partner(now))
		return (struct steer_decision){STEER_REFUSE,
					       refusal ? refusal : "no other member is good"};
	if (now->array_changed_ns && now->now_ns - now->array_changed_ns < now->gap_ns)
		return (struct steer_decision){STEER_WAIT};
	return (struct steer_decision){STEER_SET, "lastingly slow"};
}
