#include "model/slowness/evidence.h"

#include <float.h>

/* An evenly slow disk gets there in 8 s, and one that freezes for 2 s in every 5 in under 30. */
#define MEMORY_S 30.0
#define SICK_SHARE 0.24
#define BEYOND_ROUTINE 1.75
#define DOUBT_SHARE 0.17 /* of an unproven disk, which 3 s of slow I/O makes sick */

/* Rare I/Os that are very slow, as on one bad die, make up for so much good time after each. */
#define MOST_OWED_S 0.3

#define WELL_OVER 0.72 /* of the limit: a sick disk is better only below this */
#define RECOVERY_S 12.0
#define SETBACK 4 /* good seconds that a slow one undoes */

/* A disk that falls sick again soon must be well twice as long, so that its bouts become one. */
#define RELAPSE_S 600.0
#define MOST_DOUBLINGS 3

#define PROOF_IOS 32	/* after so many good ones, idle time counts as good */
#define UNPROVEN_S 60.0 /* otherwise nothing is known after this much, doubled for each trial */
#define MOST_TRIALS 6

void evidence_set(struct evidence *evidence, enum wellness finding, double bouts, double trials)
{
	evidence->finding = finding;
	evidence->share = finding == FOUND_UNPROVEN ? DOUBT_SHARE : 0;
	evidence->mean = finding == FOUND_UNPROVEN;
	evidence->typical = log(WELL_OVER);
	evidence->good_s = finding == FOUND_UNPROVEN ? RECOVERY_S / 2 : 0;
	evidence->well_s = 0;
	evidence->bouts = (unsigned)fmin(fmax(bouts, 1), MOST_DOUBLINGS + 1);
	evidence->trials = (unsigned)fmin(fmax(trials, 0), MOST_TRIALS);
}

static void add_good(struct evidence *evidence, double seconds)
{
	unsigned doublings = evidence->finding == FOUND_SICK ? evidence->bouts - 1 : 0;

	evidence->good_s =
		fmax(evidence->good_s + (seconds < 0 ? seconds * (1U << doublings) : seconds), 0);
	if (evidence->finding != FOUND_WELL && evidence->good_s >= RECOVERY_S * (1U << doublings))
		evidence_set(evidence, FOUND_WELL, evidence->bouts, 0);
}

/* A bout that passed by itself, and was no sickness, shows what this disk does when it is well. */
static void follow_routine(struct evidence *evidence, double seconds)
{
	evidence->routine *= exp(-seconds / RELAPSE_S);
	evidence->peak = fmax(evidence->peak, evidence->share);
	if (evidence->finding != FOUND_WELL) {
		evidence->routine = evidence->peak = 0;
	} else if (evidence->share < evidence->peak / BEYOND_ROUTINE) {
		evidence->routine = fmin(fmax(evidence->routine, evidence->peak), SICK_SHARE);
		evidence->peak = 0;
	}
}

static double overall(const struct evidence *evidence)
{
	return fmax(evidence->mean, exp(evidence->typical));
}

/* It forgets thrice as fast as the share, and one freeze must not fill it for minutes. */
static void follow_overall(struct evidence *evidence, struct over over, double step)
{
	/* How quick it was before says nothing of how slow it is now. */
	if (evidence->share < step) {
		evidence->mean = fmax(evidence->mean, over.mean > 1);
		evidence->typical =
			over.typical > 1 ? fmax(evidence->typical, 0) : evidence->typical;
	}
	step = fmin(3 * step, 1);
	evidence->mean += (fmin(over.mean, MOST_OVER) - evidence->mean) * step;
	evidence->typical += (log(fmax(over.typical, 1 / SLOW_RATIO)) - evidence->typical) * step;
}

void evidence_weigh(struct evidence *evidence, struct over overs, double seconds, double ios)
{
	double step = -expm1(-seconds / MEMORY_S), over = over_most(overs);
	bool slow = over > 1, good = over < WELL_OVER;

	follow_overall(evidence, overs, step);
	evidence->gap_s = fmax(evidence->unseen_s, WELL_OVER * evidence->gap_s);
	evidence->unseen_s = 0;
	evidence->good_ios = good ? evidence->good_ios + ios : 0;
	evidence->share +=
		((slow ? 1 : fmin(evidence->owed_s / (seconds + 1e-9), 1)) - evidence->share) *
		step;
	evidence->owed_s = fmax(evidence->owed_s + fmin(over - 1, 0) * seconds, 0);
	add_good(evidence, good ? seconds : slow ? -SETBACK * seconds : 0);
	follow_routine(evidence, seconds);
	if (!slow || evidence->share < fmax(SICK_SHARE, evidence->routine * BEYOND_ROUTINE) ||
	    overall(evidence) <= 1)
		return;
	if (evidence->finding == FOUND_UNPROVEN)
		evidence_set(evidence, FOUND_SICK, evidence->bouts, evidence->trials + 1);
	else if (evidence->finding == FOUND_WELL)
		evidence_set(evidence, FOUND_SICK,
			     evidence->well_s < RELAPSE_S ? evidence->bouts + 1 : 1, 0);
}

void evidence_owe(struct evidence *evidence, double seconds)
{
	evidence->owed_s = fmin(evidence->owed_s + seconds, MOST_OWED_S);
}

bool evidence_may_teach(const struct evidence *evidence, bool slow)
{
	return overall(evidence) < (slow ? WELL_OVER : 1) || evidence->share < FLT_EPSILON;
}

void evidence_hint(struct evidence *evidence)
{
	evidence->hint_s = UNPROVEN_S;
}

void evidence_age(struct evidence *evidence, double seconds)
{
	/* I/O that comes seldom must not end the sickness between one failure and the next. */
	double patience_s = fmax(
		fmin(3 * evidence->gap_s, RELAPSE_S),
		fmax(UNPROVEN_S * (1U << evidence->trials), evidence->hint_s > 0 ? RELAPSE_S : 0));

	if (evidence->unseen_s >= RECOVERY_S / 2 && evidence->good_ios >= PROOF_IOS) {
		evidence->share *= exp(-seconds / MEMORY_S);
		add_good(evidence, seconds);
	} else if (evidence->unseen_s >= patience_s && evidence->finding == FOUND_SICK) {
		evidence_set(evidence, FOUND_UNPROVEN, evidence->bouts, evidence->trials);
	}
	evidence->unseen_s += seconds;
	evidence->hint_s -= seconds;
	evidence->well_s += seconds;
}
