/*
 * The lateness that the published estimates would have dodged, beside the rule's; see lateness.h.
 * It covers about the last 30 seconds that had reads. Reads that were steered elsewhere are not in
 * it.
 */
#ifndef AGENT_TRACE_LIVE_DODGING_H
#define AGENT_TRACE_LIVE_DODGING_H

#include "model/latency/lateness.h"

#define DODGING_RANKS 160 /* eighths of a doubling of the slowdown, the slowest first */

/* Where a read was ranked when it was sent, counting from 1. Zero if it was not. */
struct read_ranks {
	uint8_t published, rule;
};

struct dodging_score {
	double published, rule; /* NaN if no read was late */
	double late_reads;
};

/* Zero it to start. */
struct live_dodging {
	struct ranked_reads published[DODGING_RANKS], rule[DODGING_RANKS];
	double late_reads;
	int64_t fade_at_ns;
};

uint8_t live_dodging_rank(float slowdown);
void live_dodging_count(struct live_dodging *dodging, struct read_ranks ranks, float lateness,
			int64_t now_ns);
struct dodging_score live_dodging_score(const struct live_dodging *dodging);

#endif
