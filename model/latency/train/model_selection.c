#include "model/latency/train/model_selection.h"

#include <math.h>

#include "model/latency/train/evaluate.h"

/* With too few runs to score, a net is dropped if its false alarms pass the rule's by this. */
#define MAX_EXTRA_FALSE_ALARM_SHARE 0.01

enum { RULE, OLD, NEW, CANDIDATES };

struct candidates {
	struct latency_model *models[CANDIDATES];
	struct evaluation results[CANDIDATES];
	struct trace history;
	size_t later;
};

static int evaluate_candidate(struct candidates *candidates, int candidate, struct error *err)
{
	return evaluate_model(&candidates->results[candidate], candidates->models[candidate],
			      candidates->history, candidates->later, err);
}

static int prepare_candidates(struct candidates *candidates, const struct latency_model *incumbent,
			      struct threshold_method method, const struct train_options *options,
			      struct error *err)
{
	struct trace earlier = {candidates->history.ios, candidates->later};
	struct latency_model **models = candidates->models;
	struct threshold threshold;

	if (threshold_fit(&threshold, method, earlier, err) < 0)
		return -1;
	models[RULE] = latency_model_new(incumbent->task, &threshold);
	if (!models[RULE])
		return fail_no_memory(err);
	if (evaluate_candidate(candidates, RULE, err) < 0)
		return -1;
	if (incumbent->net) {
		models[OLD] = latency_model_copy(incumbent, err);
		if (!models[OLD])
			return -1;
		models[OLD]->threshold = threshold;
		if (evaluate_candidate(candidates, OLD, err) < 0)
			return -1;
	}
	if (!options || candidates->results[RULE].onsets < SELECTION_MIN_RUNS)
		return 0;
	models[NEW] = latency_model_copy(models[RULE], err);
	int trained = models[NEW] ? latency_train(models[NEW], earlier, options, err) : -1;
	return trained == 0			   ? evaluate_candidate(candidates, NEW, err)
	       : trained == TRAIN_NOTHING_TO_LEARN ? 0
						   : -1;
}

static double f1_of(const struct candidates *candidates, int candidate)
{
	const struct latency_model *model = candidates->models[candidate];

	return model && (model->net || candidate == RULE)
		       ? confusion_f1(&candidates->results[candidate].verdicts)
		       : NAN;
}

static int pick_winner(const struct candidates *candidates)
{
	const struct confusion *rule = &candidates->results[RULE].verdicts,
			       *old = &candidates->results[OLD].verdicts;
	int winner = candidates->models[OLD] ? OLD : RULE;

	if (candidates->results[RULE].onsets < SELECTION_MIN_RUNS) {
		double excess = (double)old->false_alarms - (double)rule->false_alarms;

		return excess > MAX_EXTRA_FALSE_ALARM_SHARE * (double)confusion_total(rule)
			       ? RULE
			       : winner;
	}
	/* A tie changes nothing. */
	if (f1_of(candidates, RULE) > f1_of(candidates, winner))
		winner = RULE;
	return f1_of(candidates, NEW) > f1_of(candidates, winner) ? NEW : winner;
}

int model_selection_run(struct model_selection *selection, const struct latency_model *incumbent,
			struct threshold_method method, struct trace history, size_t later,
			const struct train_options *options, struct error *err)
{
	struct candidates candidates = {.history = history, .later = later};
	int result = prepare_candidates(&candidates, incumbent, method, options, err);

	if (result == 0) {
		int winner = pick_winner(&candidates);

		if (candidates.results[RULE].onsets >= SELECTION_MIN_RUNS)
			candidates.models[winner]->filter_share =
				evaluation_best_share(&candidates.results[winner]);
		*selection = (struct model_selection){
			.outcome = winner == NEW		      ? SELECTION_PROMOTED
				   : winner == RULE && incumbent->net ? SELECTION_BACK_TO_RULE
								      : SELECTION_KEPT,
			.winner = candidates.models[winner],
			.runs = candidates.results[RULE].onsets,
			.new_f1 = f1_of(&candidates, NEW),
			.old_f1 = f1_of(&candidates, OLD),
			.rule_f1 = f1_of(&candidates, RULE),
		};
		candidates.models[winner] = NULL;
	}
	for (int candidate = 0; candidate < CANDIDATES; candidate++)
		latency_model_free(candidates.models[candidate]);
	return result;
}
