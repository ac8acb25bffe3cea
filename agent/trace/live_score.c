#include "agent/trace/live_score.h"

#include <string.h>

void live_scorer_publish(struct live_scorer *scorer, uint8_t said, int64_t now_ns)
{
	if (said == live_scorer_said_at(scorer, now_ns))
		return;
	size_t at = scorer->change_count++ % LIVE_SCORE_CHANGES;
	scorer->changes[at].at_ns = now_ns;
	scorer->changes[at].said = said;
}

uint8_t live_scorer_said_at(const struct live_scorer *scorer, int64_t time_ns)
{
	for (uint64_t back = 1; back <= scorer->change_count && back <= LIVE_SCORE_CHANGES;
	     back++) {
		size_t at = (scorer->change_count - back) % LIVE_SCORE_CHANGES;

		if (scorer->changes[at].at_ns <= time_ns)
			return scorer->changes[at].said;
	}
	return 0;
}

void live_scorer_count(struct live_scorer *scorer, const struct latency_model *model,
		       const struct io *io, uint8_t said)
{
	scorer->labeller.run_length = model->task.run_length;
	enum label label = labeller_push(&scorer->labeller, &model->threshold, io);

	if (io_moves_data(io))
		scorer->said[scorer->transfers++ % LABEL_MAX_RUN] = said;
	if (label == LABEL_UNKNOWN)
		return;
	if (io->issue_ns >= scorer->period_ends_ns) {
		scorer->period = (scorer->period + 1) % LIVE_SCORE_PERIODS;
		scorer->periods[scorer->period] = (struct live_score){0};
		scorer->period_ends_ns = io->issue_ns + LIVE_SCORE_PERIOD_NS;
	}
	said = scorer->said[(scorer->transfers - model->task.run_length) % LABEL_MAX_RUN];
	confusion_count(&scorer->totals.published, said & SAID_SLOW, label == LABEL_RUN);
	scorer->totals.slow_runs +=
		label == LABEL_RUN && scorer->labeller.slow_streak == model->task.run_length;
	confusion_count(&scorer->periods[scorer->period].published, said & SAID_SLOW,
			label == LABEL_RUN);
	confusion_count(&scorer->periods[scorer->period].rule, said & RULE_SAID_SLOW,
			label == LABEL_RUN);
}

struct live_score live_scorer_sum(const struct live_scorer *scorer)
{
	struct live_score sum = {0};

	for (size_t i = 0; i < LIVE_SCORE_PERIODS; i++) {
		confusion_merge(&sum.published, &scorer->periods[i].published);
		confusion_merge(&sum.rule, &scorer->periods[i].rule);
	}
	return sum;
}

void live_scorer_clear(struct live_scorer *scorer)
{
	memset(scorer->periods, 0, sizeof(scorer->periods));
}
