/*
 * The share of its usual reads that a disk should get. Verdicts alone would make readers flap: once
 * all have left, a stalled disk looks fine, and all come back at once. So after a slow verdict the
 * share stays at zero for a hold, and then climbs. The reads that come back are the new evidence.
 */
#ifndef MODEL_LATENCY_ADMISSION_H
#define MODEL_LATENCY_ADMISSION_H

#include <stdbool.h>
#include <stdint.h>

/* Zero it to start. */
struct admission {
	int64_t slow_at_ns, hold_ns;
	int64_t since_ns; /* when the share last fell from full */
};

struct admission_evidence {
	bool forecast_slow; /* a run, or just the next I/O: an avoided disk has too few to make a
			       run */
	float overdue;	    /* the rule's ratio */
	bool lasting;	    /* see lasting.h */
	int64_t wait_ns;    /* the latency that the disk shows now */
};

double admission_share(struct admission *admission, struct admission_evidence evidence,
		       int64_t now_ns);

/* Whether the share is still to change with time alone. */
bool admission_is_easing(const struct admission *admission, int64_t now_ns);

#endif
