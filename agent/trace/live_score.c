#include "agent/trace/live_score.h"

#include <string.h>

void scorecard_publish(struct scorecard *card, uint8_t said, int64_t now_ns)
{
	if (said == scorecard_said_at(card, now_ns))
		return;
	size_t at = card->change_count++ % SCORECARD_CHANGES;
	card->changes[at].at_ns = now_ns;
	card->changes[at].said = said;
}

uint8_t scorecard_said_at(const struct scorecard *card, int64_t time_ns)
{
	for (uint64_t back = 1; back <= card->change_count && back <= SCORECARD_CHANGES; back++) {
		size_t at = (card->change_count - back) % SCORECARD_CHANGES;

		if (card->changes[at].at_ns <= time_ns)
			return card->changes[at].said;
	}
	return 0;
}

void scorecard_count(struct scorecard *card, const struct latency_model *model, const struct io *io,
		     uint8_t said)
{
	card->labeller.run_length = model->task.run_length;
	enum label label = labeller_push(&card->labeller, &model->threshold, io);

	if (io_moves_data(io))
		card->said[card->transfers++ % LABEL_MAX_RUN] = said;
	if (label == LABEL_UNKNOWN)
		return;
	if (io->issue_ns >= card->period_ends_ns) {
		card->period = (card->period + 1) % SCORECARD_PERIODS;
		card->periods[card->period] = (struct live_score){0};
		card->period_ends_ns = io->issue_ns + SCORECARD_PERIOD_NS;
	}
	said = card->said[(card->transfers - model->task.run_length) % LABEL_MAX_RUN];
	confusion_count(&card->totals.published, said & SAID_SLOW, label == LABEL_RUN);
	card->totals.slow_runs +=
		label == LABEL_RUN && card->labeller.slow_streak == model->task.run_length;
	confusion_count(&card->periods[card->period].published, said & SAID_SLOW,
			label == LABEL_RUN);
	confusion_count(&card->periods[card->period].rule, said & RULE_SAID_SLOW,
			label == LABEL_RUN);
}

struct live_score scorecard_sum(const struct scorecard *card)
{
	struct live_score sum = {0};

	for (size_t i = 0; i < SCORECARD_PERIODS; i++) {
		confusion_merge(&sum.published, &card->periods[i].published);
		confusion_merge(&sum.rule, &card->periods[i].rule);
	}
	return sum;
}

void scorecard_clear(struct scorecard *card)
{
	memset(card->periods, 0, sizeof(card->periods));
}
