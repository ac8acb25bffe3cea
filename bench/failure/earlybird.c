/* Early Bird's F1 at each ahead interval, for each backbone, beside the paper's baselines. */
#include <stdlib.h>

#include "base/parallel.h"
#include "bench/failure/experiments.h"

#define INTERVALS 5
#define NOISE 0.03

enum { BASELINE, MULTI_MODEL, EARLY_PRED, FOCAL, ADAPTIVE, SCHEMES };

static const char *const names[SCHEMES] = {"plain", "model per interval", "early-pred",
					   "focal loss", "Early Bird"};

struct experiment {
	const struct cohort *cohort;

	/* The last row is the rule's. */
	struct outcomes outcomes[EARLY_BACKBONES * SCHEMES + 1][COHORT_FOLDS][INTERVALS];
};

#define RULE ((size_t)EARLY_BACKBONES * SCHEMES)

/* An example for each drive: so many days before its failure, or on a day drawn at random. */
static void score_interval(struct outcomes *outcomes, const struct cohort *cohort,
			   const struct method *method, void *learner, size_t fold, size_t interval)
{
	struct scored_set sides[2] = {{0}};

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		ptrdiff_t row = drive->failed ? series_row_ahead(drive, (int32_t)interval)
					      : (ptrdiff_t)random_below(
							&(struct random){drive->key}, drive->rows);

		if (row >= 0)
			scored_set_add(&sides[cohort_fold(drive) == fold],
				       score_day(method, learner, drive, (size_t)row),
				       drive->failed);
	}
	outcomes_add(outcomes, &sides[1], scored_set_best_cut(&sides[0]));
	free(sides[0].items);
	free(sides[1].items);
}

static struct method_options options_for(size_t row, size_t interval)
{
	struct method_options options = METHOD_DEFAULTS;
	size_t scheme = row % SCHEMES;

	options.backbone = (enum early_backbone)(row / SCHEMES);
	options.loss = scheme == ADAPTIVE ? EARLY_ADAPTIVE
		       : scheme == FOCAL  ? EARLY_FOCAL
					  : EARLY_PLAIN;
	options.first_ahead = scheme == MULTI_MODEL ? interval : 1;
	options.last_ahead = scheme <= MULTI_MODEL ? options.first_ahead : INTERVALS;
	return options;
}

static int run_fold(void *context, size_t index, struct error *err)
{
	struct experiment *experiment = context;
	size_t row = index / COHORT_FOLDS, fold = index % COHORT_FOLDS;
	const struct method *method = row == RULE ? &method_rule : &method_earlybird;
	void *learner = NULL;
	struct cohort others;
	int result = cohort_part(&others, experiment->cohort, fold, INT32_MAX) < 0
			     ? fail_no_memory(err)
			     : 0;

	for (size_t interval = 1; result == 0 && interval <= INTERVALS; interval++) {
		struct method_options options = options_for(row, interval);

		if (!learner || row % SCHEMES == MULTI_MODEL) {
			method_free(method, learner);
			learner = method_learn(method, &others, &options, err);
		}
		if (learner)
			score_interval(&experiment->outcomes[row][fold][interval - 1],
				       experiment->cohort, method, learner, fold, interval);
		else
			result = -1;
	}
	method_free(method, learner);
	free(others.drives);
	return result;
}

/* Returns the mean over the intervals. */
static double report(const struct experiment *experiment, size_t row, json_object *results)
{
	json_object *object = json_object_new_object();
	double mean = 0;
	char name[48] = "the rule", key[16];

	if (row < RULE)
		snprintf(name, sizeof(name), "%s, %s", early_backbone_names[row / SCHEMES],
			 names[row % SCHEMES]);
	printf("%-32s", name);
	for (size_t i = 0; i < INTERVALS; i++) {
		struct outcomes sum = {0};

		for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
			sum = outcomes_sum(sum, experiment->outcomes[row][fold][i]);
		printf(" %6.3f", outcomes_f1(sum));
		snprintf(key, sizeof(key), "f1_ahead_%zu", i + 1);
		json_put_figure(object, key, outcomes_f1(sum));
		mean += outcomes_f1(sum) / INTERVALS;
	}
	printf(" %6.3f\n", mean);
	json_object_object_add(results, name, object);
	return mean;
}

int experiment_earlybird(const struct cohort *cohort, json_object *results, struct error *err)
{
	struct experiment experiment = {cohort};
	double by_scheme[SCHEMES] = {0}, by_backbone[EARLY_BACKBONES] = {0};

	if (parallel_run((RULE + 1) * COHORT_FOLDS, run_fold, &experiment, err) < 0)
		return -1;
	printf("%-32s", "F1, AT DAYS AHEAD");
	for (size_t i = 1; i <= INTERVALS; i++)
		printf(" %6zu", i);
	printf("   MEAN\n");
	for (size_t row = 0; row < RULE; row++) {
		double mean = report(&experiment, row, results);

		by_scheme[row % SCHEMES] += mean / EARLY_BACKBONES;
		by_backbone[row / SCHEMES] += mean / SCHEMES;
	}
	double rule = report(&experiment, RULE, results);
	printf("Claims, by mean F1:\n");
	claim(results, "Early Bird beats plain training", by_scheme[ADAPTIVE], by_scheme[BASELINE],
	      NOISE);
	claim(results, "one model beats a model per interval", by_scheme[EARLY_PRED],
	      by_scheme[MULTI_MODEL], NOISE);
	claim(results, "the adaptive loss beats cross entropy", by_scheme[ADAPTIVE],
	      by_scheme[EARLY_PRED], NOISE);
	claim(results, "the adaptive loss beats focal loss", by_scheme[ADAPTIVE], by_scheme[FOCAL],
	      NOISE);
	claim(results, "the Transformer is the best backbone", by_backbone[EARLY_TRANSFORMER],
	      fmax(by_backbone[EARLY_LSTM], fmax(by_backbone[EARLY_GRU], by_backbone[EARLY_RNN])),
	      NOISE);
	claim(results, "Early Bird beats the rule (not the paper's claim)", by_scheme[ADAPTIVE],
	      rule, NOISE);
	return 0;
}
