/*
 * Lasting slowness: a disk that stays several times slower than its own baseline, or than its
 * peers', at a like load. It has nothing to do with the forecaster's threshold, so retraining
 * cannot move it, and the baseline learns nothing from a disk under suspicion.
 */
#ifndef MODEL_SLOWNESS_LASTING_H
#define MODEL_SLOWNESS_LASTING_H

#include "model/slowness/baseline.h"

#define LASTING_START_RATIO 2.5
#define LASTING_END_RATIO 1.8
#define LASTING_START_SPELLS 6 /* in a row, of a second or more each */
#define LASTING_END_SPELLS 8

/*
 * Reads and writes are judged apart, since steering leaves a sick disk many of one and few of the
 * other.
 */
struct lasting_side {
	struct baseline spell;
	bool slow, suspect;
	double ratio;	 /* of the last spell judged; 0 before the first */
	unsigned streak; /* of spells that go against `slow` */
	double unseen_s; /* since the last was judged */
};

/* Zero it to start, then perhaps load `usual`. */
struct lasting {
	struct baseline usual;
	struct lasting_side sides[2];
	bool slow;
	bool suspect;	   /* the last spell was slow, whether or not that has lasted */
	double ratio;	   /* the worse side's */
	const char *basis; /* for the last slow spell: "baseline", "peers" or "stall" */
};

/* What the disk did since the last tick. */
struct lasting_tick {
	double seconds;
	double done[FLOWS];
	double discards, discard_bytes;
	int64_t oldest_pending_ns;
	const struct baseline *peers; /* NULL if it has none */
	bool seeks;		      /* it is a hard disk */
};

void lasting_add_io(struct lasting *lasting, const struct io *io);

/* About once a second. Returns whether `slow` changed. */
bool lasting_judge(struct lasting *lasting, const struct lasting_tick *tick);

#endif
