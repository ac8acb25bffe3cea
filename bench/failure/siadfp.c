/* SiaDFP's F1 on windows, with the classes near balance, and its ablations. */
#include <stdlib.h>

#include "base/parallel.h"
#include "base/units.h"
#include "bench/failure/experiments.h"
#include "model/failure/methods/siadfp_data.h"

#define HEALTHY_PER_FAILING 1.2 /* windows, as in the paper's first data set */
#define PAPERS_F1 0.99
#define NOISE 0.03

#define BIT(part) (1U << SIADFP_##part)
#define NO_ATTENTION (BIT(DAY_ATTENTION) | BIT(ATTRIBUTE_ATTENTION))

enum { WHOLE, BASE, WITH_MAP, WITH_1D, WITH_2D };

static const struct variant {
	const char *name;
	unsigned without;
} variants[] = {
	[WHOLE] = {"SiaDFP"},
	[BASE] = {"base: no map or attention", NO_ATTENTION | BIT(CHANGE_POINTS)},
	[WITH_MAP] = {"base + change-point map", NO_ATTENTION},
	[WITH_1D] = {"base + 1-D attention", BIT(CHANGE_POINTS) | BIT(ATTRIBUTE_ATTENTION)},
	[WITH_2D] = {"base + 2-D attention", BIT(CHANGE_POINTS)},
	{"no attribute selection", BIT(ATTRIBUTE_SELECTION)},
	{"no window selection", BIT(WINDOW_SELECTION)},
	{"no CNN", BIT(CNN)},
	{"no LSTM", BIT(LSTM)},
	{"not Siamese", BIT(SIAMESE)},
	{"no contrastive loss", BIT(CONTRASTIVE_LOSS)},
	{"no upsampling", BIT(UPSAMPLING)},
	{"no region sampling", BIT(REGION_SAMPLING)},
};

#define RULE COUNT_OF(variants)

struct figures {
	double leaky_f1, by_drive_f1, detected;
};

struct experiment {
	const struct cohort *cohort;
	struct figures figures[RULE + 1];
};

static uint64_t lot_of(const struct series *drive, size_t row)
{
	return random_next(&(struct random){drive->key + row});
}

/* The paper's split: a fifth of the windows at random, whose neighbours are trained on. */
static bool is_hidden(const struct series *drive, size_t row)
{
	return lot_of(drive, row) % 5 == 0;
}

static bool is_in_sample(const struct cohort *cohort, const struct series *drive, size_t row)
{
	double share = HEALTHY_PER_FAILING * SIADFP_LEAD_DAYS * (double)cohort->failed /
		       (double)cohort->rows;

	return series_counts(drive, row) &&
	       (drive->failed ? series_ahead(drive, row) <= SIADFP_LEAD_DAYS
			      : (double)(lot_of(drive, row) >> 11) * 0x1p-53 < share);
}

/* The cut is the best on the windows trained on. With `fold` COHORT_FOLDS the split is the leaky
 * one. */
static void score_windows(struct outcomes *outcomes, const struct cohort *cohort,
			  const struct method *method, void *learner, size_t fold)
{
	struct scored_set sides[2] = {{0}};

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = 0; row < drive->rows; row++)
			if (is_in_sample(cohort, drive, row))
				scored_set_add(
					&sides[fold < COHORT_FOLDS ? cohort_fold(drive) == fold
								   : is_hidden(drive, row)],
					score_day(method, learner, drive, row), drive->failed);
	outcomes_add(outcomes, &sides[1], scored_set_best_cut(&sides[0]));
	free(sides[0].items);
	free(sides[1].items);
}

static int measure(struct figures *figures, struct cross_validation *validation,
		   const struct method *method, struct method_options options, struct error *err)
{
	struct outcomes leaky = {0}, by_drive = {0};
	struct drive_ranking ranking;

	if (cross_validation_run(validation, method, &options, err) < 0)
		return -1;
	for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
		score_windows(&by_drive, validation->cohort, method,
			      validation->model->parts[0].learners[fold], fold);
	options.is_hidden = is_hidden;
	void *learner = method_learn(method, validation->cohort, &options, err);
	if (!learner)
		return -1;
	score_windows(&leaky, validation->cohort, method, learner, COHORT_FOLDS);
	method_free(method, learner);
	if (drive_ranking_make(&ranking, validation->cohort, validation->scores[0]) < 0)
		return fail_no_memory(err);
	*figures = (struct figures){outcomes_f1(leaky), outcomes_f1(by_drive),
				    detection_rate_at(ranking, 0.01, NULL).detected};
	free(ranking.peaks);
	return 0;
}

static int run_variant(void *context, size_t index, struct error *err)
{
	struct experiment *experiment = context;
	struct method_options options = METHOD_DEFAULTS;
	struct cross_validation validation;

	options.siadfp_without = index < RULE ? variants[index].without : 0;
	int result = cross_validation_begin(&validation, experiment->cohort, err);
	if (result == 0)
		result = measure(&experiment->figures[index], &validation,
				 index < RULE ? &method_siadfp : &method_rule, options, err);
	cross_validation_free(&validation);
	return result;
}

int experiment_siadfp(const struct cohort *cohort, json_object *results, struct error *err)
{
	struct experiment experiment = {cohort};
	const struct figures *figures = experiment.figures;

	if (parallel_run(RULE + 1, run_variant, &experiment, err) < 0)
		return -1;
	printf("%-28s %22s %14s %14s\n", "", "F1, RANDOM WINDOWS", "F1, SPLIT", "CAUGHT AT 1%");
	printf("%-28s %22s %14s %14s\n", "VARIANT", "(LEAKY)", "BY DRIVE", "FALSE ALARMS");
	for (size_t i = 0; i <= RULE; i++) {
		const char *name = i < RULE ? variants[i].name : "the rule";
		json_object *row = json_object_new_object();

		printf("%-28s %22.3f %14.3f %14.3f\n", name, figures[i].leaky_f1,
		       figures[i].by_drive_f1, figures[i].detected);
		json_put_figure(row, "f1_leaky", figures[i].leaky_f1);
		json_put_figure(row, "f1_by_drive", figures[i].by_drive_f1);
		json_put_figure(row, "caught_at_1pct", figures[i].detected);
		json_object_object_add(results, name, row);
	}
	printf("Claims, by F1 on the split by drive unless marked:\n");
	claim(results, "F1 is about 0.99 on random windows", figures[WHOLE].leaky_f1, PAPERS_F1,
	      -NOISE);
	claim(results, "the change-point map helps", figures[WITH_MAP].by_drive_f1,
	      figures[BASE].by_drive_f1, NOISE);
	claim(results, "2-D attention helps", figures[WITH_2D].by_drive_f1,
	      figures[BASE].by_drive_f1, NOISE);
	claim(results, "2-D attention beats 1-D", figures[WITH_2D].by_drive_f1,
	      figures[WITH_1D].by_drive_f1, NOISE);
	claim(results, "it beats simple methods, here the rule", figures[WHOLE].by_drive_f1,
	      figures[RULE].by_drive_f1, NOISE);
	return 0;
}
