#include "model/latency/train/model_selection.h"

#include <math.h>

#include "model/latency/train/evaluate.h"

/* With no runs to catch, a net is judged on its false alarms: this many more than the rule's. */
#define CRYING_WOLF_SHARE 0.01

enum { RULE, OLD, NEW, ENTRANTS };

struct field {
	struct latency_model *models[ENTRANTS];
	struct evaluation results[ENTRANTS];
	struct trace history;
	size_t later;
};

static int judge(struct field *field, int entrant, struct error *err)
{
	return evaluate_model(&field->results[entrant], field->models[entrant], field->history,
			      field->later, err);
}

static int enter_all(struct field *field, const struct latency_model *incumbent,
		     struct threshold_method method, const struct train_options *options,
		     struct error *err)
{
	struct trace earlier = {field->history.ios, field->later};
	struct latency_model **models = field->models;
	struct threshold threshold;

	if (threshold_fit(&threshold, method, earlier, err) < 0)
		return -1;
	models[RULE] = latency_model_new(incumbent->task, &threshold);
	if (!models[RULE])
		return fail_no_memory(err);
	if (judge(field, RULE, err) < 0)
		return -1;
	if (incumbent->net) {
		models[OLD] = latency_model_copy(incumbent, err);
		if (!models[OLD])
			return -1;
		models[OLD]->threshold = threshold;
		if (judge(field, OLD, err) < 0)
			return -1;
	}
	if (!options || field->results[RULE].onsets < CONTEST_MIN_RUNS)
		return 0;
	models[NEW] = latency_model_copy(models[RULE], err);
	int trained = models[NEW] ? latency_train(models[NEW], earlier, options, err) : -1;
	return trained == 0 ? judge(field, NEW, err) : trained == TRAIN_NOTHING_TO_LEARN ? 0 : -1;
}

static double f1_of(const struct field *field, int entrant)
{
	const struct latency_model *model = field->models[entrant];

	return model && (model->net || entrant == RULE)
		       ? confusion_f1(&field->results[entrant].verdicts)
		       : NAN;
}

static int pick_winner(const struct field *field)
{
	const struct confusion *rule = &field->results[RULE].verdicts,
			       *old = &field->results[OLD].verdicts;
	int winner = field->models[OLD] ? OLD : RULE;

	if (field->results[RULE].onsets < CONTEST_MIN_RUNS) {
		double excess = (double)old->false_alarms - (double)rule->false_alarms;

		return excess > CRYING_WOLF_SHARE * (double)confusion_total(rule) ? RULE : winner;
	}
	/* A tie changes nothing. */
	if (f1_of(field, RULE) > f1_of(field, winner))
		winner = RULE;
	return f1_of(field, NEW) > f1_of(field, winner) ? NEW : winner;
}

int contest_hold(struct contest *contest, const struct latency_model *incumbent,
		 struct threshold_method method, struct trace history, size_t later,
		 const struct train_options *options, struct error *err)
{
	struct field field = {.history = history, .later = later};
	int result = enter_all(&field, incumbent, method, options, err);

	if (result == 0) {
		int winner = pick_winner(&field);

		if (field.results[RULE].onsets >= CONTEST_MIN_RUNS)
			field.models[winner]->filter_share =
				evaluation_best_share(&field.results[winner]);
		*contest = (struct contest){
			.outcome = winner == NEW		      ? CONTEST_PROMOTED
				   : winner == RULE && incumbent->net ? CONTEST_HANDED_BACK
								      : CONTEST_KEPT,
			.winner = field.models[winner],
			.runs = field.results[RULE].onsets,
			.new_f1 = f1_of(&field, NEW),
			.old_f1 = f1_of(&field, OLD),
			.rule_f1 = f1_of(&field, RULE),
		};
		field.models[winner] = NULL;
	}
	for (int entrant = 0; entrant < ENTRANTS; entrant++)
		latency_model_free(field.models[entrant]);
	return result;
}
