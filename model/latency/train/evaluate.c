#include "model/latency/train/evaluate.h"

#include <stdlib.h>

#include "model/latency/label.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"

/* One of `forecaster` and `rule` is set. */
struct scoring {
	struct forecaster *forecaster;
	const struct plain_rule *rule;
	float rule_cut;

	struct evaluation *evaluation;
	int8_t *labels;
	struct scored *all, *onsets;
	size_t count, onset_count;
};

static struct forecast ask(struct scoring *scoring, const struct window *window, int64_t now_ns)
{
	if (scoring->forecaster)
		return forecaster_ask(scoring->forecaster, window, now_ns);
	float score = scoring->rule->score(window, now_ns);
	return (struct forecast){score, score > scoring->rule_cut ? VERDICT_SLOW : VERDICT_FAST};
}

static void score_io(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct scoring *scoring = context;

	if (scoring->labels[index] == LABEL_UNKNOWN)
		return;
	struct forecast forecast = ask(scoring, window, now_ns);
	struct scored item = {forecast.score, 1, scoring->labels[index] == LABEL_RUN};
	bool slow = forecast.verdict == VERDICT_SLOW;

	confusion_count(&scoring->evaluation->verdicts, slow, item.positive);
	confusion_count(&scoring->evaluation->unfiltered, slow || forecast.filtered, item.positive);
	for (size_t i = 0; i < FILTER_SHARES; i++)
		confusion_count(&scoring->evaluation->by_share[i],
				(slow || forecast.filtered) &&
					forecast.recovery <= filter_shares[i],
				item.positive);
	if (!(item.positive && scoring->count && scoring->all[scoring->count - 1].positive)) {
		scoring->onsets[scoring->onset_count++] = item;
		scoring->evaluation->onsets += item.positive;
	}
	scoring->all[scoring->count++] = item;
}

/* Also leaves the best cut for these rows in `rule_cut`. */
static int run_scoring(struct scoring *scoring, const struct latency_model *model,
		       struct trace trace, size_t first, struct error *err)
{
	int result;

	*scoring->evaluation = (struct evaluation){0};
	scoring->count = scoring->onset_count = 0;
	scoring->labels = label_trace(trace, &model->threshold, model->task.run_length);
	scoring->all = calloc(trace.count - first + 1, sizeof(*scoring->all));
	scoring->onsets = calloc(trace.count - first + 1, sizeof(*scoring->onsets));
	if (scoring->labels && scoring->all && scoring->onsets)
		result = replay_each(trace, first, model->task.delay_ns, score_io, scoring, err);
	else
		result = fail_no_memory(err);
	if (result == 0) {
		struct ranking ranking = score_ranking(scoring->all, scoring->count);

		scoring->rule_cut = ranking.best_cut;
		scoring->evaluation->average_precision = ranking.average_precision;
		scoring->evaluation->onset_precision =
			score_ranking(scoring->onsets, scoring->onset_count).average_precision;
	}
	free(scoring->labels);
	free(scoring->all);
	free(scoring->onsets);
	return result;
}

int evaluate_model(struct evaluation *evaluation, const struct latency_model *model,
		   struct trace trace, size_t first, struct error *err)
{
	struct scoring scoring = {.forecaster = forecaster_new(model, err),
				  .evaluation = evaluation};

	if (!scoring.forecaster)
		return -1;
	int result = run_scoring(&scoring, model, trace, first, err);
	forecaster_free(scoring.forecaster);
	return result;
}

int evaluate_plain_rule(struct evaluation *evaluation, const struct plain_rule *rule,
			const struct latency_model *model, struct trace trace, size_t first,
			struct error *err)
{
	struct scoring scoring = {.rule = rule, .evaluation = evaluation};

	if (run_scoring(&scoring, model, (struct trace){trace.ios, first}, 0, err) < 0)
		return -1;
	return run_scoring(&scoring, model, trace, first, err);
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

static struct evaluation *add_result(struct evaluations *evaluations, const char *name)
{
	evaluations->names[evaluations->count] = name;
	return &evaluations->results[evaluations->count++];
}

int evaluate_beside_rules(struct evaluations *evaluations, const struct latency_model *model,
			  struct trace trace, size_t first, struct error *err)
{
	struct latency_model rule = *model;

	rule.net = NULL;
	rule.filter_share = model->net ? FILTER_FAST_SHARE : model->filter_share;
	evaluations->count = 0;
	if ((model->net && evaluate_model(add_result(evaluations, latency_model_kind(model)), model,
					  trace, first, err) < 0) ||
	    evaluate_model(add_result(evaluations, "agent's rule"), &rule, trace, first, err) < 0)
		return -1;
	for (size_t i = 0; i < PLAIN_RULES; i++)
		if (evaluate_plain_rule(add_result(evaluations, plain_rules[i].name),
					&plain_rules[i], model, trace, first, err) < 0)
			return -1;
	return 0;
}
