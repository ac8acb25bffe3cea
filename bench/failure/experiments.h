/* Each paper's own experiment, and whether its claims hold on this data. */
#ifndef BENCH_FAILURE_EXPERIMENTS_H
#define BENCH_FAILURE_EXPERIMENTS_H

#include "tools/smart/learning.h"

/* Each prints its table and its claims, and adds both to `results`. */
int experiment_siadfp(const struct cohort *cohort, json_object *results, struct error *err);
int experiment_asldp(const struct cohort *cohort, json_object *results, struct error *err);
int experiment_earlybird(const struct cohort *cohort, json_object *results, struct error *err);

/* Leaves out one family at a time, from models with the same methods as `like`. */
int experiment_families(const struct cohort *cohort, const struct failure_model *like,
			json_object *results, struct error *err);

/* Scored examples, of which some are positive. Running out of memory ends the program. */
struct scored_set {
	size_t count, room;
	struct peak *items;
};

void scored_set_add(struct scored_set *scored, float score, bool positive);

/* The cut with the best F1. */
float scored_set_best_cut(struct scored_set *scored);

/* A confusion matrix, which can be added up over folds. */
struct outcomes {
	double hits, false_alarms, misses, quiet;
};

void outcomes_add(struct outcomes *outcomes, const struct scored_set *scored, float cut);
struct outcomes outcomes_sum(struct outcomes a, struct outcomes b);
double outcomes_f1(struct outcomes outcomes);

float score_day(const struct method *method, void *learner, const struct series *drive, size_t row);

/* A claim holds if `ours` is ahead by more than `noise`, and fails if it is behind by more. Below
 * zero, `noise` is how far short it may fall. */
void claim(json_object *results, const char *text, double ours, double theirs, double noise);

#endif
