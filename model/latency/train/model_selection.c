#include "model/latency/train/model_selection.h"

#include <math.h>

#include "model/latency/train/evaluate.h"
#include "model/latency/train/evaluate_estimates.h"

/* With too few runs to score, a net is dropped if its false alarms pass the rule's by this. */
#define MAX_EXTRA_FALSE_ALARM_SHARE 0.01

/* A challenger must also dodge this share of the lateness that the holder misses, beyond luck. */
#define WINNING_MARGIN 0.05

/* About how old the agent's part of an estimate is on a live disk. */
#define SNAPSHOT_AGE_NS (750 * NS_PER_US)

enum { RULE, OLD, NEW, CANDIDATES };

struct candidates {
	struct latency_model *models[CANDIDATES];
	struct evaluation results[CANDIDATES];
	struct estimate_scores estimates[CANDIDATES];
	struct trace history;
	size_t later;
};

static bool takes_part(const struct candidates *candidates, int candidate)
{
	const struct latency_model *model = candidates->models[candidate];

	return model && (model->net || candidate == RULE);
}

/* Reads, unless too few were late, as on a disk that is mostly written. */
static const struct dodging *dodging_of(const struct candidates *candidates, int candidate)
{
	const struct estimate_scores *scores = &candidates->estimates[candidate];

	return scores->reads.late >= LATENESS_MIN_LATE ? &scores->reads : &scores->all;
}

static double dodged_by(const struct candidates *candidates, int candidate)
{
	return takes_part(candidates, candidate) ? dodging_of(candidates, candidate)->model : NAN;
}

/*
 * The reads that the holder steered away are not in the history, so it is judged on those that it
 * missed. The writes still met those stalls, and a challenger must not do worse with them counted.
 */
static bool beats(const struct candidates *candidates, int challenger, int holder)
{
	double held = dodged_by(candidates, holder);
	double luck = sqrt(LATENESS_MOVED_SHARE * fmax(1 - held, 0) /
			   (double)dodging_of(candidates, holder)->late);

	return dodged_by(candidates, challenger) > held + WINNING_MARGIN * (1 - held) + luck &&
	       candidates->estimates[challenger].all.model >=
		       candidates->estimates[holder].all.model;
}

static bool has_evidence(const struct candidates *candidates)
{
	return dodging_of(candidates, RULE)->late >= LATENESS_MIN_LATE;
}

static int evaluate_candidate(struct candidates *candidates, int candidate, struct error *err)
{
	const struct latency_model *model = candidates->models[candidate];

	if (evaluate_model(&candidates->results[candidate], model, candidates->history,
			   candidates->later, err) < 0)
		return -1;
	return evaluate_estimates(&candidates->estimates[candidate], model, candidates->history,
				  candidates->later, SNAPSHOT_AGE_NS, err);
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
	if (!options || !has_evidence(candidates))
		return 0;
	models[NEW] = latency_model_copy(models[RULE], err);
	if (models[NEW])
		models[NEW]->verdict_by_rule =
			candidates->results[RULE].onsets < SELECTION_MIN_RUNS;
	int trained = models[NEW] ? latency_train(models[NEW], earlier, options, err) : -1;
	return trained == 0			   ? evaluate_candidate(candidates, NEW, err)
	       : trained == TRAIN_NOTHING_TO_LEARN ? 0
						   : -1;
}

static int pick_winner(const struct candidates *candidates)
{
	const struct confusion *rule = &candidates->results[RULE].verdicts,
			       *old = &candidates->results[OLD].verdicts;
	int winner = candidates->models[OLD] ? OLD : RULE;

	if (!has_evidence(candidates)) {
		double excess = (double)old->false_alarms - (double)rule->false_alarms;

		return excess > MAX_EXTRA_FALSE_ALARM_SHARE * (double)confusion_total(rule)
			       ? RULE
			       : winner;
	}
	if (beats(candidates, RULE, winner))
		winner = RULE;
	return beats(candidates, NEW, winner) ? NEW : winner;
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
			.had_evidence = has_evidence(&candidates),
			.new_dodged = dodged_by(&candidates, NEW),
			.old_dodged = dodged_by(&candidates, OLD),
			.rule_dodged = dodged_by(&candidates, RULE),
		};
		candidates.models[winner] = NULL;
	}
	for (int candidate = 0; candidate < CANDIDATES; candidate++)
		latency_model_free(candidates.models[candidate]);
	return result;
}
