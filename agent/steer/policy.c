#include "agent/steer/policy.h"

#define MOST_DOUBLINGS 3

#define NO_GOOD_COPY "no other copy is good"
#define TRIAL "a trial, to see whether it has recovered"

static struct steer_decision change_to(enum steer_level level, const char *reason)
{
	return (struct steer_decision){STEER_CHANGE, reason, level};
}

/* One that is paused may be about to be pulled, so it is kept but is given no more. */
static bool has_good_partner(const struct steer_input *now, bool for_more_reads)
{
	for (size_t i = 0; i < now->count; i++) {
		const struct copy_facts *other = &now->copies[i];

		if (i != now->own && other->serves && other->health == COPY_WELL &&
		    !(for_more_reads && other->paused))
			return true;
	}
	return now->good_elsewhere;
}

/* A copy that gets no reads could never show that they are quick again. */
static struct steer_decision decide_trial(const struct copy_memory *memory,
					  const struct steer_input *now)
{
	bool slow_now = now->copies[now->own].health == COPY_SLOW_NOW;
	unsigned doublings = memory->trials < MOST_DOUBLINGS ? memory->trials : MOST_DOUBLINGS;
	int64_t held_ns = now->now_ns - memory->changed_ns;

	if (slow_now && memory->level != LEVEL_AWAY)
		return change_to(LEVEL_AWAY, "the trial found it still slow");
	/* The half may have missed all that is being read. */
	if (memory->level == LEVEL_HALF_TRIAL && held_ns >= now->gap_ns)
		return change_to(LEVEL_FULL_TRIAL, TRIAL);
	if (memory->level != LEVEL_AWAY || slow_now || held_ns < now->gap_ns * (2 << doublings))
		return (struct steer_decision){STEER_WAIT};
	return (struct steer_decision){STEER_CHANGE, TRIAL,
				       now->has_trial_levels ? LEVEL_HALF_TRIAL : LEVEL_FREE, true};
}

static struct steer_decision decide_steered(const struct copy_memory *memory,
					    const struct steer_input *now)
{
	const struct copy_facts *copy = &now->copies[now->own];

	if (copy->busy)
		return (struct steer_decision){STEER_WAIT};
	if (copy->objection)
		return change_to(LEVEL_FREE, copy->objection);
	if (copy->health == COPY_WELL && !copy->paused)
		return change_to(LEVEL_FREE, "recovered");
	if (!has_good_partner(now, false))
		return change_to(LEVEL_FREE, NO_GOOD_COPY);
	return copy->paused ? (struct steer_decision){STEER_WAIT} : decide_trial(memory, now);
}

static const char *find_refusal(const struct copy_memory *memory, const struct steer_input *now)
{
	const struct copy_facts *copy = &now->copies[now->own];

	return memory->overridden	      ? "someone else undid the last change"
	       : copy->paused		      ? "steering is paused"
	       : copy->refusal		      ? copy->refusal
	       : !has_good_partner(now, true) ? NO_GOOD_COPY
					      : NULL;
}

struct steer_decision steer_decide(struct copy_memory *memory, const struct steer_input *now)
{
	const struct copy_facts *copy = &now->copies[now->own];

	if (copy->health == COPY_WELL && !copy->paused) {
		memory->trials = 0;
		memory->overridden = false;
	}
	if (memory->level != LEVEL_FREE)
		return decide_steered(memory, now);
	if (copy->health == COPY_WELL)
		return (struct steer_decision){STEER_WAIT};
	const char *refusal = find_refusal(memory, now);
	if (refusal)
		return (struct steer_decision){STEER_REFUSE, refusal};
	if (now->group_changed_ns && now->now_ns - now->group_changed_ns < now->gap_ns)
		return (struct steer_decision){
			STEER_WAIT,
			memory->trials ? TRIAL : "the last change was less than --steer-gap ago"};
	return change_to(LEVEL_AWAY, STEER_REASON_SLOW);
}

void steer_note_change(struct copy_memory *memory, struct steer_decision made, int64_t now_ns)
{
	memory->level = made.level;
	memory->trials += made.starts_trial;
	memory->changed_ns = now_ns;
}
