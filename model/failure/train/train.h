/* Trains failure models, and cross-validates them on the way. */
#ifndef MODEL_FAILURE_TRAIN_TRAIN_H
#define MODEL_FAILURE_TRAIN_TRAIN_H

#include "model/failure/blend/model.h"

#define ALARM_FALSE_SHARE 0.01 /* of healthy drives, over the days of the training data */

/* A model in training, and each row's score from the learner that did not see its drive. */
struct cross_validation {
	const struct cohort *cohort;
	struct failure_model *model; /* with a part for each method tried */
	float *scores[METHOD_COUNT]; /* as log odds, by part; NaN where the model cannot score */
};

/* Refuses a cohort with too little in it. cross_validation_free is safe after a failure. */
int cross_validation_begin(struct cross_validation *validation, const struct cohort *cohort,
			   struct error *err);
void cross_validation_free(struct cross_validation *validation);

/* Trains a method on every fold, and adds it to the model as a part. */
int cross_validation_run(struct cross_validation *validation, const struct method *method,
			 const struct method_options *options, struct error *err);

/*
 * Sets a bit in `parts` for each member of the best blend, which is the growth method unless
 * another is clearly better. Returns held-out scores for that way of choosing: each row is scored
 * by the blend that did best on the other folds. The caller frees them. NULL if out of memory.
 */
float *cross_validation_choose(const struct cross_validation *validation, unsigned *parts);

/*
 * Fills in a model of only those parts, with its risk and alarm set. It borrows their learners, so
 * it is not to be freed. If the healthy drives were a sample, `healthy_per_failed` is their true
 * ratio; otherwise 0. If several methods were tried, the parts cannot be trained further.
 */
int cross_validation_lend(const struct cross_validation *validation, unsigned parts,
			  double healthy_per_failed, struct failure_model *model,
			  struct error *err);

/* The same, but it hands the model to the caller, and ends the cross-validation. */
struct failure_model *cross_validation_finish(struct cross_validation *validation, unsigned parts,
					      double healthy_per_failed, struct error *err);

/*
 * Trains an ASLDP model further, on a cohort that has its columns. The scale of its risk stays, and
 * its alarm rises if the cohort shows it to be too low.
 */
int failure_model_continue(struct failure_model *model, const struct cohort *cohort,
			   const struct method_options *options, struct error *err);

#endif
