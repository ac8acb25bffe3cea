/* Trains failure models, and cross-validates them by drive on the way. */
#ifndef MODEL_FAILURE_TRAIN_TRAIN_H
#define MODEL_FAILURE_TRAIN_TRAIN_H

#include "model/failure/blend/model.h"

#define ALARM_FALSE_SHARE 0.01 /* of healthy drives, over the days of the training data */

/* Learners, and the score that each row of the cohort got from the one that never saw its drive. */
struct trial {
	const struct cohort *cohort;
	struct failure_model *model; /* with a part for each method tried */
	float *scores[METHOD_COUNT]; /* as log odds, by part; NaN where the model cannot judge */
};

/* Refuses a cohort with too little in it. trial_free is safe after a failure. */
int trial_begin(struct trial *trial, const struct cohort *cohort, struct error *err);
void trial_free(struct trial *trial);

/* Adds a part. */
int trial_run(struct trial *trial, const struct method *method,
	      const struct method_options *options, struct error *err);

/*
 * Finds the parts that do best together, as a bit for each. Returns what such a choice is worth: a
 * score for each row, from the blend that did best on the other folds. They are to be freed, and
 * NULL if out of memory.
 */
float *trial_choose(const struct trial *trial, unsigned *parts);

/*
 * Gives up the model, cut down to those parts, with its risk and alarm set. If the healthy drives
 * were a sample, `healthy_per_failed` is their true ratio; otherwise 0.
 */
struct failure_model *trial_finish(struct trial *trial, unsigned parts, double healthy_per_failed,
				   struct error *err);

/*
 * Lets an ASLDP model learn on from a cohort with its columns. The scale of its risk stays, and its
 * alarm rises if the cohort shows it to be too low.
 */
int failure_model_continue(struct failure_model *model, const struct cohort *cohort,
			   const struct method_options *options, struct error *err);

#endif
