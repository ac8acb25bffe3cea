/*
 * The share of its usual reads that a disk should get. Verdicts alone would make readers flap: once
 * all have left, a stalled disk looks fine, and all come back at once. So after a slow verdict the
 * share stays at zero for a hold, and then climbs: with time, so that reads do come back, and
 * sooner as I/Os are seen to be fast.
 */
#ifndef MODEL_LATENCY_ADMISSION_H
#define MODEL_LATENCY_ADMISSION_H

#include "model/latency/threshold.h"
#include "model/latency/window.h"

/* Zero it to start. */
struct admission {
	int64_t slow_at_ns, hold_ns;
	int64_t since_ns; /* when the share last fell from full */
};

struct admission_evidence {
	bool forecast_slow;   /* a run, or just the next I/O, as an avoided disk gets few */
	float overdue;	      /* the rule's ratio */
	bool lasting;	      /* see lasting.h */
	unsigned fast_streak; /* see admission_fast_streak */
	int64_t wait_ns;      /* the latency that the disk shows now */
	int64_t unread_ns;    /* since it was last sent a read */
};

/* How many I/Os in a row have been fast, of those issued since the disk was last thought slow. */
unsigned admission_fast_streak(const struct admission *admission, const struct window *window,
			       const struct threshold *threshold);

double admission_share(struct admission *admission, struct admission_evidence evidence,
		       int64_t now_ns);

/* Whether the share is still to change with time alone. */
bool admission_is_easing(const struct admission *admission, int64_t now_ns);

#endif
