#include "bench/stalls/rival.h"

#include <string.h>

struct suspect {
	const char *name;
	double share; /* its figure, over the whole disk's before */
};

static double rate_of(const struct record *record, enum rival rival, size_t actor, struct span span)
{
	struct seen seen = record_sum(record, actor, span);

	if (rival == RIVAL_ALL_BYTES_ROSE && record->plan.actors[actor].op == IO_DISCARD)
		seen.bytes = seen.ios * record->plan.actors[actor].bytes;
	return (double)(rival == RIVAL_IOS_ROSE ? seen.ios : seen.bytes) /
	       (double)(span.end_ns - span.start_ns);
}

static struct suspect suspect_of(const struct record *record, enum rival rival,
				 const struct incident *incident)
{
	const struct plan *plan = &record->plan;
	struct span before = {incident->span.start_ns - PLAN_HISTORY_NS, incident->span.start_ns};
	struct suspect suspect = {"", 0};
	double usual = 0;

	for (size_t i = 0; i < plan->actor_count; i++) {
		if (plan->actors[i].disk != incident->disk)
			continue;
		double was = rate_of(record, rival, i, before);
		double figure = rate_of(record, rival, i, incident->span) -
				(rival == RIVAL_MOST_BYTES ? 0 : was);

		/* An earlier incident is no part of what is usual. */
		usual += plan->actors[i].role == ROLE_CULPRIT ? 0 : was;
		if (figure > suspect.share)
			suspect = (struct suspect){plan->actors[i].name, figure};
	}
	suspect.share /= usual;
	return suspect;
}

/* Returns how many are right. */
static size_t blame_above(const struct plan *plan, const struct suspect *suspects, double threshold,
			  enum blame *blames)
{
	size_t right = 0;

	for (size_t i = 0; i < plan->incident_count; i++) {
		size_t culprit = plan->incidents[i].culprit;

		if (suspects[i].share <= threshold)
			blames[i] = culprit == NO_ACTOR ? BLAME_RIGHT : BLAME_NO_ONE;
		else if (culprit != NO_ACTOR &&
			 strcmp(plan->actors[culprit].name, suspects[i].name) == 0)
			blames[i] = BLAME_RIGHT;
		else
			blames[i] = BLAME_BYSTANDER;
		right += blames[i] == BLAME_RIGHT;
	}
	return right;
}

void rival_blame(const struct record *record, enum rival rival, enum blame *blames)
{
	const struct plan *plan = &record->plan;
	struct suspect suspects[PLAN_MAX_INCIDENTS];
	double threshold = 0;

	for (size_t i = 0; i < plan->incident_count; i++)
		suspects[i] = suspect_of(record, rival, &plan->incidents[i]);
	size_t most = blame_above(plan, suspects, threshold, blames);
	for (size_t i = 0; i < plan->incident_count; i++) {
		size_t right = blame_above(plan, suspects, suspects[i].share, blames);

		if (right > most || (right == most && suspects[i].share > threshold)) {
			most = right;
			threshold = suspects[i].share;
		}
	}
	blame_above(plan, suspects, threshold, blames);
}
