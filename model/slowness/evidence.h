/*
 * Whether slowness has lasted: a sum that rises with each slow second and falls half as fast with
 * each good one. So a disk that is slow over a third of the time gets there, and a hiccup does not.
 */
#ifndef MODEL_SLOWNESS_EVIDENCE_H
#define MODEL_SLOWNESS_EVIDENCE_H

#include <stdbool.h>

enum standing { STANDING_WELL, STANDING_SICK, STANDING_UNPROVEN };

/* Zero it to start. */
struct evidence {
	enum standing standing;
	double slow_s;	 /* the sum */
	double unseen_s; /* since anything was weighed */
	double hint_s;	 /* for which the last hint still holds */
	double well_s;	 /* since it was last sick */
	double good_ios; /* since the last slow spell */
	unsigned bouts;	 /* of sickness, each soon after the last */
};

/* Time that was slow, and time in which so many I/Os showed the disk well. */
void evidence_weigh(struct evidence *evidence, double slow_s, double good_s, double good_ios);

/*
 * An I/O that was slow, but proves nothing, as the drive may have been waking. A sick disk that is
 * given little load has only such I/O, so it puts off the time when the disk is unproven.
 */
void evidence_hint(struct evidence *evidence);

/* Once a tick, after any weighing. */
void evidence_age(struct evidence *evidence, double seconds);

/* Makes it unproven. */
void evidence_doubt(struct evidence *evidence);

/* Makes it sick, as it was after so many bouts. */
void evidence_convict(struct evidence *evidence, double bouts);

void evidence_acquit(struct evidence *evidence);

#endif
