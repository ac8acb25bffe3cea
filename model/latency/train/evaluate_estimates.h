/* Scores a model's estimates of latency, and the rule's, on the later part of a trace. */
#ifndef MODEL_LATENCY_TRAIN_EVALUATE_ESTIMATES_H
#define MODEL_LATENCY_TRAIN_EVALUATE_ESTIMATES_H

#include "model/latency/lateness.h"
#include "model/latency/net/model.h"

struct dodging {
	uint64_t ios, late;
	double model, rule; /* see lateness.h */
};

struct estimate_scores {
	struct dodging reads, all; /* `all` has the writes too */
};

/*
 * The rows before `first` only fill the window. `age_ns` is that of the agent's part. An I/O is
 * late against the usual latency as it was known by then.
 */
int evaluate_estimates(struct estimate_scores *scores, const struct latency_model *model,
		       struct trace trace, size_t first, int64_t age_ns, struct error *err);

#endif
