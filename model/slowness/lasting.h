/*
 * Sickness: a disk whose account keeps showing far more time than its load explains, by its own
 * cost model or a like disk's. It has nothing to do with the forecaster's threshold, so retraining
 * cannot move it, and the account learns nothing from a sick disk.
 */
#ifndef MODEL_SLOWNESS_LASTING_H
#define MODEL_SLOWNESS_LASTING_H

#include "model/account/account.h"
#include "model/slowness/evidence.h"

enum condition {
	CONDITION_UNKNOWN, /* no I/O has shown it well yet */
	CONDITION_HEALTHY,
	CONDITION_AT_LIMIT, /* I/O waits because the disk is doing all that it can or may */
	CONDITION_SICK,
	CONDITION_UNPROVEN, /* it was sick, and has since had too little I/O to tell */
};

const char *condition_name(enum condition condition);

/* What showed a disk to be sick. The numbers are stored. */
enum basis { BASIS_BASELINE, BASIS_PEERS, BASIS_STALL, BASIS_ERRORS };

/* A disk may be sick in its reads, writes or flushes alone, or in taking no I/O at all. */
enum { CHECK_RESPONSE = IO_FLUSH + 1, LASTING_CHECKS };

/* Of the check that is worst. The figures are 0 where they are not known. */
struct health_verdict {
	enum condition condition;
	const char *basis; /* while it is sick: "baseline", "peers", "stall" or "errors" */
	const char *op;	   /* whose times these are, or NULL */
	double latency_ns, usual_ns;
	double ratio; /* of those, and at least 1 */
	bool suspect; /* it was slow just now, whether or not that has lasted */
};

/* Zero it, call lasting_init, and then perhaps lasting_resume. */
struct lasting {
	struct health_verdict verdict;

	/* For the caller to set. */
	const struct cost *peer; /* of a like disk; NULL if it has none */
	bool rotational;	 /* so it says */
	double time_scale;	 /* 1, or more for a test that is in a hurry */

	struct lasting_check {
		struct evidence evidence;
		enum basis basis; /* of the last slow statement */
		bool slow, judged, waits_at_limit;
		int64_t weighed_ns;		     /* up to when */
		double latency_ns, usual_ns, mean_s; /* means over so many seconds */
	} checks[LASTING_CHECKS];
	int64_t unresponsive_ns;
	double limited_s;
	bool at_limit;
	struct time_account account;
};

/* What a restart needs of one check. */
struct sickness {
	float finding, basis, bouts, trials, latency_ns, usual_ns;
};

void lasting_init(struct lasting *lasting);

/* Takes each slice in turn. */
void lasting_take(struct lasting *lasting, const struct slice *slice);

void lasting_sickness(const struct lasting *lasting, struct sickness sickness[LASTING_CHECKS]);

/* Takes up what was stored. A disk that was left sick or unproven is so again. */
void lasting_resume(struct lasting *lasting, const struct cost *cost,
		    const struct usual_flow *usual, const struct sickness sickness[LASTING_CHECKS]);

#endif
