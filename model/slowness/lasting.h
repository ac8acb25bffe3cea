/*
 * Lasting slowness: a disk whose I/O keeps taking several times as long as it should at that load,
 * by its own baseline or its peers'. It has nothing to do with the forecaster's threshold, so
 * retraining cannot move it, and the baseline learns nothing from a sick disk.
 */
#ifndef MODEL_SLOWNESS_LASTING_H
#define MODEL_SLOWNESS_LASTING_H

#include "model/slowness/evidence.h"
#include "model/slowness/pricing.h"

enum condition {
	CONDITION_UNKNOWN, /* no I/O has been judged yet */
	CONDITION_HEALTHY,
	CONDITION_AT_LIMIT, /* I/O waits because the disk is doing all that it can or may */
	CONDITION_SICK,
	CONDITION_UNPROVEN, /* it was sick, and has since had too little I/O to tell */
};

const char *condition_name(enum condition condition);

/* What showed a disk to be sick. The numbers are stored. */
enum basis { BASIS_BASELINE, BASIS_PEERS, BASIS_STALL, BASIS_ERRORS };

/* Reads, writes and flushes are judged apart, since a disk may be sick in only one. */
#define LASTING_SIDES (IO_FLUSH + 1)

struct lasting_side {
	struct spell spell;
	struct evidence evidence;
	double ratio, ratio_s; /* a mean over that many seconds; 0 before the first spell */
	enum basis basis;      /* of the last slow spell */
	bool slow;	       /* the last spell was, unless the load explains it */
	bool slow_awake;       /* the last I/O that followed no rest was slow */
	bool calm;	       /* the last spell was not slow, with nothing allowed for the load */
};

/* Zero it to start, then perhaps call lasting_resume. */
struct lasting {
	enum condition condition;
	double ratio;	   /* how many times slower than it should be, from 1; 0 if not known */
	const char *basis; /* while it is sick: "baseline", "peers", "stall" or "errors" */
	bool suspect;	   /* it was slow just now, whether or not that has lasted */

	struct baseline usual;
	struct cell_sample sample[BASELINE_ALL_CELLS]; /* of the open spells */
	struct pricing pricing;
	struct recent_load load;
	struct lasting_side sides[LASTING_SIDES];
	struct lasting_side response; /* whether it takes I/O at all; it has no spells */
	double capped_s;
	bool at_limit;
};

/* What the disk did since the last tick. */
struct lasting_tick {
	int64_t now_ns;
	struct load_tick load;
	const struct io *ios; /* those that ended, in issue order, or an unbroken stretch of them */
	size_t count;
	uint64_t lost_events;
	int64_t oldest_pending_ns, oldest_flush_ns; /* the ages of what is in flight; 0 for none */
	int64_t unresponsive_ns;      /* how long the kernel has said that it takes no I/O, or 0 */
	const struct baseline *peers; /* NULL if it has none */
	bool rotational;	      /* so it says */
	double time_scale;	      /* 1, or more for a test that is in a hurry */
};

/* What a restart needs, besides the baseline, to go on with a sickness. Zero if there is none. */
struct sickness {
	/* For each side, and last for the response. The ratio is 0 unless that one is sick. */
	float ratio[LASTING_SIDES + 1], basis[LASTING_SIDES + 1], bouts[LASTING_SIDES + 1];
	float well_rate[RATES]; /* the load before it turned slow */
};

struct sickness lasting_sickness(const struct lasting *lasting);

/* Takes up what was stored. A disk that was left sick or unproven is so again. */
void lasting_resume(struct lasting *lasting, const struct baseline *usual,
		    const struct sickness *sickness);

/* About once a second. */
void lasting_judge(struct lasting *lasting, const struct lasting_tick *tick);

#endif
