/*
 * One round of learning. A new net trains on the earlier part of a history. Then it, the forecaster
 * in use and the rule are scored on the later part, by the lateness that each would have dodged.
 */
#ifndef MODEL_LATENCY_TRAIN_MODEL_SELECTION_H
#define MODEL_LATENCY_TRAIN_MODEL_SELECTION_H

#include "model/latency/train/train.h"

/* With fewer separate runs than this in the later part, a new net leaves the verdict to the rule.
 */
#define SELECTION_MIN_RUNS 5

struct model_selection {
	enum { SELECTION_KEPT, SELECTION_PROMOTED, SELECTION_BACK_TO_RULE } outcome;
	/* It has the new threshold, and its filter is tuned. The caller frees it. */
	struct latency_model *winner;
	bool had_evidence;			    /* enough late I/Os, in the later part */
	double new_dodged, old_dodged, rule_dodged; /* NaN where there was no such net */
};

/*
 * `later` is the first row of the later part. The incumbent must not have trained past it. With no
 * `options`, no new net is trained.
 */
int model_selection_run(struct model_selection *selection, const struct latency_model *incumbent,
			struct threshold_method method, struct trace history, size_t later,
			const struct train_options *options, struct error *err);

#endif
