/*
 * ASLDP in time order. After a first period to learn from, each period is scored by every learner
 * as it stood when the period began, knowing only the failures up to then.
 */
#include <stdlib.h>

#include "base/parallel.h"
#include "base/units.h"
#include "bench/failure/experiments.h"

#define PERIOD_DAYS 30
#define MIN_PERIODS 4 /* in shorter data they are shorter */
#define MOST_PERIODS 24
#define NOISE 0.03

enum { ASLDP, FIXED, RETRAINED, RULE, LEARNERS };

static const char *const names[LEARNERS] = {"asldp", "fixed forest", "retrained forest",
					    "the rule"};
static const struct method *const methods_used[LEARNERS] = {&method_asldp, &method_forest,
							    &method_forest, &method_rule};

struct experiment {
	const struct cohort *cohort;
	int32_t first_day, days;
	struct outcomes outcomes[MOST_PERIODS][LEARNERS];
};

/* A score for each drive: its peak in those days. One that fails soon after them is left out. */
static void score_period(struct scored_set *scored, const struct cohort *cohort,
			 const struct method *method, void *learner, int32_t first_day,
			 int32_t last_day)
{
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		struct series then = series_until(drive, last_day);
		float scores[PERIOD_DAYS * 64], peak = -INFINITY;
		size_t first = series_until(drive, first_day - 1).rows;

		if (then.rows - first > COUNT_OF(scores))
			first = then.rows - COUNT_OF(scores);
		if (first == then.rows || (drive->failed && !then.failed &&
					   drive->failed_on <= last_day + FAILURE_HORIZON))
			continue;
		method->score(learner, &then, first, scores);
		for (size_t row = first; row < then.rows; row++)
			if (series_counts(&then, row))
				peak = fmaxf(peak, scores[row - first]);
		scored_set_add(scored, peak, then.failed);
	}
}

/* Its cut is the one that would have been best in the period before. */
static int run_period(void *context, size_t index, struct error *err)
{
	struct experiment *experiment = context;
	size_t period = index / LEARNERS, which = index % LEARNERS;
	int32_t start = experiment->first_day + (int32_t)(period + 1) * experiment->days;
	int32_t known = (which == FIXED ? experiment->first_day + experiment->days : start) - 1;
	const struct method *method = methods_used[which];
	struct method_options options = METHOD_DEFAULTS;
	struct scored_set before = {0}, during = {0};
	struct cohort past;

	if (cohort_part(&past, experiment->cohort, COHORT_FOLDS, known) < 0)
		return fail_no_memory(err);
	void *learner = method_learn(method, &past, &options, err);
	if (learner) {
		score_period(&before, &past, method, learner, known - experiment->days + 1, known);
		score_period(&during, experiment->cohort, method, learner, start,
			     start + experiment->days - 1);
		outcomes_add(&experiment->outcomes[period][which], &during,
			     scored_set_best_cut(&before));
	}
	int result = learner ? 0 : -1;
	method_free(method, learner);
	free(before.items);
	free(during.items);
	free(past.drives);
	return result;
}

static double report(const struct experiment *experiment, size_t periods, size_t which,
		     json_object *results)
{
	json_object *row = json_object_new_object();
	struct outcomes outcomes = {0};

	for (size_t period = 0; period < periods; period++)
		outcomes = outcomes_sum(outcomes, experiment->outcomes[period][which]);
	double recall = outcomes.hits / fmax(outcomes.hits + outcomes.misses, 1);
	double false_share =
		outcomes.false_alarms / fmax(outcomes.false_alarms + outcomes.quiet, 1);
	printf("%-18s %7.3f %7.3f %12.2f%%   ", names[which], outcomes_f1(outcomes), recall,
	       100 * false_share);
	for (size_t period = 0; period < periods; period++)
		printf(" %.2f", outcomes_f1(experiment->outcomes[period][which]));
	putchar('\n');
	json_put_figure(row, "f1", outcomes_f1(outcomes));
	json_put_figure(row, "caught", recall);
	json_put_figure(row, "false_alarms", false_share);
	json_object_object_add(results, names[which], row);
	return outcomes_f1(outcomes);
}

int experiment_asldp(const struct cohort *cohort, json_object *results, struct error *err)
{
	struct experiment experiment = {cohort};
	double f1[LEARNERS];
	int32_t last_day;

	cohort_span(cohort, &experiment.first_day, &last_day);
	int32_t span = last_day - experiment.first_day + 1;
	int32_t count =
		(int32_t)fmin(fmax(floor((double)span / PERIOD_DAYS), MIN_PERIODS), MOST_PERIODS);
	experiment.days = span / count;
	experiment.first_day += span % count; /* the odd days go to the first period */
	if (experiment.days < 2)
		return fail(err, "%d days are too few to follow in time order", span);
	size_t periods = (size_t)count - 1;
	if (parallel_run(periods * LEARNERS, run_period, &experiment, err) < 0)
		return -1;
	printf("%-18s %7s %7s %13s    F1 IN EACH %d DAYS\n", "LEARNER", "F1", "CAUGHT",
	       "FALSE ALARMS", experiment.days);
	for (size_t which = 0; which < LEARNERS; which++)
		f1[which] = report(&experiment, periods, which, results);
	printf("Claims, by F1:\n");
	claim(results, "it beats a fixed random forest", f1[ASLDP], f1[FIXED], NOISE);
	claim(results, "it beats a retrained random forest", f1[ASLDP], f1[RETRAINED], NOISE);
	return 0;
}
