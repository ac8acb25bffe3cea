/* Scores forecasters on the later part of a trace. The rows before `first` only fill the window. */
#ifndef MODEL_LATENCY_TRAIN_EVALUATE_H
#define MODEL_LATENCY_TRAIN_EVALUATE_H

#include "model/latency/filter.h"
#include "model/latency/net/model.h"
#include "model/latency/rules.h"
#include "model/latency/score.h"

struct evaluation {
	double average_precision;
	double onset_precision; /* the same, keeping only the first positive of each run */
	uint64_t onsets;
	struct confusion verdicts, unfiltered;
	struct confusion by_share[FILTER_SHARES]; /* had the filter been set to each */
};

/* The filter's share with the best F1. */
double evaluation_best_share(const struct evaluation *evaluation);

/* A net or the rule, against the labels of its own task and threshold. */
int evaluate_model(struct evaluation *evaluation, const struct latency_model *model,
		   struct trace trace, size_t first, struct error *err);

/*
 * Against the labels of `model`. The rule gets the cut that did best before `first`, and no filter.
 */
int evaluate_plain_rule(struct evaluation *evaluation, const struct plain_rule *rule,
			const struct latency_model *model, struct trace trace, size_t first,
			struct error *err);

/* Results for the model, if it is a net; the rule that the agent starts on; and the baselines. */
struct evaluations {
	size_t count;
	const char *names[2 + PLAIN_RULES];
	struct evaluation results[2 + PLAIN_RULES];
};

int evaluate_beside_rules(struct evaluations *evaluations, const struct latency_model *model,
			  struct trace trace, size_t first, struct error *err);

#endif
