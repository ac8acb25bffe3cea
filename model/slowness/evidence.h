/*
 * Whether slowness has lasted. It follows the share of the last half minute of I/O that was slow,
 * so a disk that is slow for a third of the time gets there, and a hiccup does not. Time with no
 * I/O is no news.
 */
#ifndef MODEL_SLOWNESS_EVIDENCE_H
#define MODEL_SLOWNESS_EVIDENCE_H

#include "model/account/account.h"

enum wellness { FOUND_WELL, FOUND_SICK, FOUND_UNPROVEN };

/* Zero it to start. */
struct evidence {
	enum wellness finding;
	double share;	      /* of the time that was slow */
	double peak, routine; /* of that: in the present bout, and in those that passed */
	double mean, typical; /* over that time: see struct over. The second is its logarithm */
	double owed_s;	      /* of slow time, by which the last I/Os were over the limit */
	double good_s;	      /* towards a recovery */
	double good_ios;      /* in a row */
	double unseen_s;      /* since anything was weighed */
	double gap_s;	      /* the longest such time of late */
	double hint_s;	      /* for which the last hint still holds */
	double well_s;	      /* since it was last sick */
	unsigned bouts;	      /* of sickness, each soon after the last */
	unsigned trials;      /* that found it still sick, after it was unproven */
};

/* So many I/Os, which speak for so much time, took `over` times their limits. */
void evidence_weigh(struct evidence *evidence, struct over over, double seconds, double ios);

/* The last were so slow that they make up for some good time after them. */
void evidence_owe(struct evidence *evidence, double seconds);

/*
 * An I/O that was slow, but proves nothing, as the drive may have been waking. A sick disk that is
 * given little load has only such I/O, so it puts off the time when the disk is unproven.
 */
void evidence_hint(struct evidence *evidence);

/* Whether it is on the whole well enough to be learned from, by the last I/Os or in spite of them.
 */
bool evidence_may_teach(const struct evidence *evidence, bool slow);

/* For all time, after any weighing. */
void evidence_age(struct evidence *evidence, double seconds);

/* Makes it well, unproven, or sick as after so many bouts and trials. */
void evidence_set(struct evidence *evidence, enum wellness finding, double bouts, double trials);

#endif
