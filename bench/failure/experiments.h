/* Each paper's own experiment, and whether its claims hold on this data. */
#ifndef BENCH_FAILURE_EXPERIMENTS_H
#define BENCH_FAILURE_EXPERIMENTS_H

#include "tools/smart/learning.h"

/* Each prints its table and its claims, and adds both to `results`. */
int experiment_siadfp(const struct cohort *cohort, json_object *results, struct error *err);
int experiment_asldp(const struct cohort *cohort, json_object *results, struct error *err);
int experiment_earlybird(const struct cohort *cohort, json_object *results, struct error *err);

/* Scored examples, of which some are positive. Running out of memory ends the program. */
struct marks {
	size_t count, room;
	struct peak *items;
};

void marks_add(struct marks *marks, float score, bool positive);

/* The cut with the best F1. */
float marks_best_cut(struct marks *marks);

/* Counts of calls, which can be added up over folds. */
struct calls {
	double hits, false_alarms, misses, quiet;
};

void calls_add(struct calls *calls, const struct marks *marks, float cut);
struct calls calls_sum(struct calls a, struct calls b);
double calls_f1(struct calls calls);

float score_day(const struct method *method, void *learner, const struct series *drive, size_t row);

/* A claim holds if `ours` is ahead by more than `noise`, and fails if it is behind by more. Below
 * zero, `noise` is how far short it may fall. */
void claim(json_object *results, const char *text, double ours, double theirs, double noise);

#endif
