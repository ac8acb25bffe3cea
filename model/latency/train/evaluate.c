#include "model/latency/train/evaluate.h"

#include <stdlib.h>

#include "model/latency/label.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"

/* One of `forecaster` and `rule` is set. */
struct trial {
	struct forecaster *forecaster;
	const struct plain_rule *rule;
	float rule_cut;

	struct evaluation *evaluation;
	int8_t *labels;
	struct scored *all, *onsets;
	size_t count, onset_count;
};

static struct forecast ask(struct trial *trial, const struct window *window, int64_t now_ns)
{
	if (trial->forecaster)
		return forecaster_ask(trial->forecaster, window, now_ns);
	float score = trial->rule->score(window, now_ns);
	return (struct forecast){score, score > trial->rule_cut ? VERDICT_SLOW : VERDICT_FAST};
}

static void score_io(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct trial *trial = context;

	if (trial->labels[index] == LABEL_UNKNOWN)
		return;
	struct forecast forecast = ask(trial, window, now_ns);
	struct scored item = {forecast.score, 1, trial->labels[index] == LABEL_RUN};
	bool slow = forecast.verdict == VERDICT_SLOW;

	confusion_count(&trial->evaluation->verdicts, slow, item.positive);
	confusion_count(&trial->evaluation->unfiltered, slow || forecast.filtered, item.positive);
	for (size_t i = 0; i < FILTER_SHARES; i++)
		confusion_count(&trial->evaluation->by_share[i],
				(slow || forecast.filtered) &&
					forecast.recovery <= filter_shares[i],
				item.positive);
	if (!(item.positive && trial->count && trial->all[trial->count - 1].positive)) {
		trial->onsets[trial->onset_count++] = item;
		trial->evaluation->onsets += item.positive;
	}
	trial->all[trial->count++] = item;
}

/* Also leaves the best cut for these rows in `rule_cut`. */
static int run_trial(struct trial *trial, const struct latency_model *model, struct trace trace,
		     size_t first, struct error *err)
{
	int result;

	*trial->evaluation = (struct evaluation){0};
	trial->count = trial->onset_count = 0;
	trial->labels = label_trace(trace, &model->threshold, model->task.run_length);
	trial->all = calloc(trace.count - first + 1, sizeof(*trial->all));
	trial->onsets = calloc(trace.count - first + 1, sizeof(*trial->onsets));
	if (trial->labels && trial->all && trial->onsets)
		result = replay_each(trace, first, model->task.delay_ns, score_io, trial, err);
	else
		result = fail_no_memory(err);
	if (result == 0) {
		struct ranking ranking = score_ranking(trial->all, trial->count);

		trial->rule_cut = ranking.best_cut;
		trial->evaluation->average_precision = ranking.average_precision;
		trial->evaluation->onset_precision =
			score_ranking(trial->onsets, trial->onset_count).average_precision;
	}
	free(trial->labels);
	free(trial->all);
	free(trial->onsets);
	return result;
}

int evaluate_model(struct evaluation *evaluation, const struct latency_model *model,
		   struct trace trace, size_t first, struct error *err)
{
	struct trial trial = {.forecaster = forecaster_new(model, err), .evaluation = evaluation};

	if (!trial.forecaster)
		return -1;
	int result = run_trial(&trial, model, trace, first, err);
	forecaster_free(trial.forecaster);
	return result;
}

int evaluate_plain_rule(struct evaluation *evaluation, const struct plain_rule *rule,
			const struct latency_model *model, struct trace trace, size_t first,
			struct error *err)
{
	struct trial trial = {.rule = rule, .evaluation = evaluation};

	if (run_trial(&trial, model, (struct trace){trace.ios, first}, 0, err) < 0)
		return -1;
	return run_trial(&trial, model, trace, first, err);
}

double evaluation_best_share(const struct evaluation *evaluation)
{
	double best = 0, share = FILTER_FAST_SHARE;

	for (size_t i = 0; i < FILTER_SHARES; i++) {
		double f1 = confusion_f1(&evaluation->by_share[i]);

		if (f1 > best || (f1 == best && filter_shares[i] == FILTER_FAST_SHARE)) {
			best = f1;
			share = filter_shares[i];
		}
	}
	return share;
}

static struct evaluation *enter(struct lineup *lineup, const char *name)
{
	lineup->names[lineup->count] = name;
	return &lineup->results[lineup->count++];
}

int evaluate_beside_rules(struct lineup *lineup, const struct latency_model *model,
			  struct trace trace, size_t first, struct error *err)
{
	struct latency_model rule = *model;

	rule.net = NULL;
	rule.filter_share = model->net ? FILTER_FAST_SHARE : model->filter_share;
	lineup->count = 0;
	if ((model->net && evaluate_model(enter(lineup, latency_model_kind(model)), model, trace,
					  first, err) < 0) ||
	    evaluate_model(enter(lineup, "agent's rule"), &rule, trace, first, err) < 0)
		return -1;
	for (size_t i = 0; i < PLAIN_RULES; i++)
		if (evaluate_plain_rule(enter(lineup, plain_rules[i].name), &plain_rules[i], model,
					trace, first, err) < 0)
			return -1;
	return 0;
}
