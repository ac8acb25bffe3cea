#include "model/slowness/evidence.h"

#include <math.h>

#define SICK_S 6.0     /* the sum at which a disk is sick */
#define HEADROOM_S 3.0 /* how much further it can rise */
#define GOOD_WEIGHT 0.5

/* A disk that falls sick again soon must be well twice as long, so that its bouts become one. */
#define RELAPSE_S 600.0
#define MOST_DOUBLINGS 3

#define IDLE_S 5.0	/* without a spell */
#define PROOF_IOS 32	/* after so many good ones, idle time counts as good */
#define UNPROVEN_S 60.0 /* otherwise, after this much of it, nothing is known */
#define HINTED_S 600.0	/* the same with hints, which a well drive can give too */
#define DOUBT_S 3.0	/* the sum for an unproven disk: as near to sick as to well */

static double bout_s(const struct evidence *evidence)
{
	return SICK_S * exp2(fmin(evidence->bouts - 1, MOST_DOUBLINGS));
}

void evidence_acquit(struct evidence *evidence)
{
	if (evidence->standing != STANDING_WELL)
		evidence->well_s = 0;
	evidence->standing = STANDING_WELL;
	evidence->slow_s = 0;
}

void evidence_doubt(struct evidence *evidence)
{
	evidence->standing = STANDING_UNPROVEN;
	evidence->slow_s = DOUBT_S;
	evidence->bouts += evidence->bouts == 0;
}

void evidence_convict(struct evidence *evidence, double bouts)
{
	*evidence = (struct evidence){STANDING_SICK,
				      .bouts = (unsigned)fmin(fmax(bouts, 1), MOST_DOUBLINGS + 1)};
	evidence->slow_s = bout_s(evidence);
}

static void add(struct evidence *evidence, double slow_s)
{
	evidence->slow_s += slow_s;
	if (evidence->slow_s <= 0) {
		evidence_acquit(evidence);
	} else if (evidence->standing == STANDING_SICK) {
		evidence->slow_s = fmin(evidence->slow_s, bout_s(evidence) + HEADROOM_S);
	} else if (evidence->slow_s >= SICK_S) {
		if (evidence->standing == STANDING_WELL)
			evidence->bouts = evidence->well_s < RELAPSE_S ? evidence->bouts + 1 : 1;
		evidence->standing = STANDING_SICK;
		evidence->slow_s = bout_s(evidence);
	}
}

void evidence_weigh(struct evidence *evidence, double slow_s, double good_s, double good_ios)
{
	evidence->unseen_s = 0;
	evidence->good_ios = good_ios > 0 ? evidence->good_ios + good_ios : 0;
	if (evidence->standing == STANDING_SICK)
		slow_s *= bout_s(evidence) / SICK_S;
	add(evidence, slow_s - GOOD_WEIGHT * good_s);
}

void evidence_hint(struct evidence *evidence)
{
	evidence->hint_s = UNPROVEN_S;
}

void evidence_age(struct evidence *evidence, double seconds)
{
	double patience_s = evidence->hint_s > 0 ? HINTED_S : UNPROVEN_S;

	if (evidence->unseen_s >= IDLE_S && evidence->good_ios >= PROOF_IOS)
		add(evidence, -GOOD_WEIGHT * seconds);
	else if (evidence->unseen_s >= UNPROVEN_S && evidence->standing == STANDING_WELL)
		evidence->slow_s = 0;
	else if (evidence->unseen_s >= patience_s && evidence->standing == STANDING_SICK)
		evidence_doubt(evidence);
	evidence->unseen_s += seconds;
	evidence->hint_s -= seconds;
	evidence->well_s += seconds;
}
