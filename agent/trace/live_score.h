/*
 * Scores the verdicts that were really published: each I/O against the one that stood 100 us before
 * its issue. What the rule would have said at the same moments is scored beside them.
 */
#ifndef AGENT_TRACE_LIVE_SCORE_H
#define AGENT_TRACE_LIVE_SCORE_H

#include "model/latency/label.h"
#include "model/latency/net/model.h"
#include "model/latency/score.h"

/* The score covers the last 25 to 30 seconds that had traffic, so it outlasts an idle spell. */
#define LIVE_SCORE_PERIODS 6
#define LIVE_SCORE_PERIOD_NS (5 * NS_PER_S)
#define LIVE_SCORE_CHANGES 256

enum { SAID_SLOW = 1, RULE_SAID_SLOW = 2 };

/* Since the agent started. */
struct score_totals {
	struct confusion published;
	uint64_t slow_runs;
};

struct live_score {
	struct confusion published, rule;
};

/* Zero it to start. */
struct live_scorer {
	struct {
		int64_t at_ns;
		uint8_t said;
	} changes[LIVE_SCORE_CHANGES];
	uint64_t change_count;

	struct labeller labeller;
	struct score_totals totals;
	uint8_t said[LABEL_MAX_RUN];
	uint64_t transfers;

	struct live_score periods[LIVE_SCORE_PERIODS];
	size_t period;
	int64_t period_ends_ns;
};

void live_scorer_publish(struct live_scorer *scorer, uint8_t said, int64_t now_ns);
uint8_t live_scorer_said_at(const struct live_scorer *scorer, int64_t time_ns);

/* Takes ended I/Os in issue order, each with what had been said for it. */
void live_scorer_count(struct live_scorer *scorer, const struct latency_model *model,
		       const struct io *io, uint8_t said);

struct live_score live_scorer_sum(const struct live_scorer *scorer);
void live_scorer_clear(struct live_scorer *scorer);

#endif
