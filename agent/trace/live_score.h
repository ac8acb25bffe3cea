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
#define SCORECARD_PERIODS 6
#define SCORECARD_PERIOD_NS (5 * NS_PER_S)
#define SCORECARD_CHANGES 256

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
struct scorecard {
	struct {
		int64_t at_ns;
		uint8_t said;
	} changes[SCORECARD_CHANGES];
	uint64_t change_count;

	struct labeller labeller;
	struct score_totals totals;
	uint8_t said[LABEL_MAX_RUN];
	uint64_t transfers;

	struct live_score periods[SCORECARD_PERIODS];
	size_t period;
	int64_t period_ends_ns;
};

void scorecard_publish(struct scorecard *card, uint8_t said, int64_t now_ns);
uint8_t scorecard_said_at(const struct scorecard *card, int64_t time_ns);

/* Takes ended I/Os in issue order, each with what had been said for it. */
void scorecard_count(struct scorecard *card, const struct latency_model *model, const struct io *io,
		     uint8_t said);

struct live_score scorecard_sum(const struct scorecard *card);
void scorecard_clear(struct scorecard *card);

#endif
