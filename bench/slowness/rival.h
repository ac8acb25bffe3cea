/* The alert that a user has without blkcast: iostat's await, over a threshold for some time. */
#ifndef BENCH_SLOWNESS_RIVAL_H
#define BENCH_SLOWNESS_RIVAL_H

#include "bench/slowness/case.h"

/* One case as it was watched, up to its deadline. */
struct record {
	struct second *seconds;
	size_t count;
	size_t first; /* the second at which the disk or its load changed */
	struct case_times times;
	bool sick, rotational;
};

/* As in Prometheus: rate(time[window]) / rate(ios[window]) > threshold, `for` some time. */
struct await_rule {
	bool relative;	     /* the thresholds are times the disk's own await before the change */
	double threshold[2]; /* or else seconds, for flash and for a disk that says it rotates */
	int window_s, for_s;
};

/* The second of the first alert, or 0 if there is none. */
size_t await_alert_s(const struct await_rule *rule, const struct record *record);

/* The rule that does best on those very cases, when a false alert costs that many misses. */
struct await_rule await_tune(bool relative, double false_cost, const struct record *records,
			     size_t count);

#endif
