#include "model/failure/train/train.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "model/failure/methods/detection_rate.h"
#include "model/failure/methods/feature_selection.h"

#define LEAST_FAILED 4
#define LEAST_HEALTHY 8
#define PART_MUST_ADD 0.003 /* to the merit of a blend, or it is not worth its cost */
#define NO_FOLD COHORT_FOLDS

int trial_begin(struct trial *trial, const struct cohort *cohort, struct error *err)
{
	struct failure_model *model = calloc(1, sizeof(*model));
	struct clues clues;

	*trial = (struct trial){cohort, model};
	if (!model)
		return fail_no_memory(err);
	if (cohort->failed < LEAST_FAILED || cohort->count - cohort->failed < LEAST_HEALTHY)
		return fail(
			err,
			"the data has %zu failed drives and %zu others, and learning takes at least %d and %d;"
			" pool a fleet's exports, with failures marked",
			cohort->failed, cohort->count - cohort->failed, LEAST_FAILED,
			LEAST_HEALTHY);
	size_t foreseeable = 0;
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		foreseeable += drive->failed && series_row_ahead(drive, 1) >= 0;
	if (foreseeable < LEAST_FAILED)
		return fail(
			err,
			"only %zu failed drives have a reading from the %d days before they failed, and learning takes %d",
			foreseeable, FAILURE_HORIZON, LEAST_FAILED);
	if (cohort->columns.count == 0)
		return fail(err,
			    "no value in the data ever varies, so there is nothing to learn from");
	if (clues_find(&clues, cohort, err) < 0)
		return -1;
	model->kind = cohort->kind;
	memcpy(model->family, cohort->family, sizeof(model->family));
	model->failed = cohort->failed;
	model->healthy = cohort->count - cohort->failed;
	model->columns = cohort->columns;
	model->clue_count = clues.count;
	memcpy(model->clues, clues.columns, sizeof(clues.columns));
	return 0;
}

void trial_free(struct trial *trial)
{
	failure_model_free(trial->model);
	for (size_t i = 0; i < METHOD_COUNT; i++)
		free(trial->scores[i]);
}

struct lessons {
	const struct cohort *cohort;
	const struct failure_model *model;
	struct failure_part *part;
	const struct method_options *options;
	float *scores;
};

static int teach_fold(void *context, size_t fold, struct error *err)
{
	const struct lessons *lessons = context;
	const struct cohort *whole = lessons->cohort;
	const struct method *method = lessons->part->method;
	struct method_options options = *lessons->options;
	void **learner = &lessons->part->learners[fold];
	struct cohort others;

	if (cohort_part(&others, whole, fold, INT32_MAX) < 0)
		return fail_no_memory(err);
	options.seed = options.seed * COHORT_FOLDS + fold;
	int result = 0;
	if (*learner)
		result = others.count ? method->train(*learner, &others, &options, err) : 0;
	else if (others.failed == 0 || others.failed == others.count)
		result =
			fail(err, "there are too few drives to learn from some and test on others");
	else
		*learner = method_learn(method, &others, &options, err);
	free(others.drives);
	if (result < 0 || !*learner)
		return fail_at(err, "%s", method->name);

	for (const struct series *drive = whole->drives; drive < whole->drives + whole->count;
	     drive++) {
		if (cohort_fold(drive) != fold)
			continue;
		method->score(*learner, drive, 0, lessons->scores + drive->offset);
		for (size_t row = 0; row < drive->rows; row++)
			if (!failure_model_can_judge(lessons->model, drive, row))
				lessons->scores[drive->offset + row] = NAN;
	}
	return 0;
}

static void recalibrate(float *scores, size_t count, struct calibration calibration)
{
	for (size_t i = 0; i < count; i++)
		scores[i] = calibrated(calibration, scores[i]);
}

int trial_run(struct trial *trial, const struct method *method,
	      const struct method_options *options, struct error *err)
{
	struct failure_part *part = &trial->model->parts[trial->model->part_count];
	float *scores = trial->scores[trial->model->part_count++] =
		calloc(trial->cohort->rows, sizeof(float));

	part->method = method;
	if (!scores)
		return fail_no_memory(err);
	if (parallel_run(COHORT_FOLDS, teach_fold,
			 &(struct lessons){trial->cohort, trial->model, part, options, scores},
			 err) < 0)
		return -1;
	part->calibration = calibration_fit(trial->cohort, scores);
	recalibrate(scores, trial->cohort->rows, part->calibration);
	return 0;
}

static void blend(const struct trial *trial, unsigned parts, size_t first, size_t count,
		  float *scores)
{
	memset(scores + first, 0, count * sizeof(float));
	for (size_t i = 0; i < trial->model->part_count; i++)
		if (parts >> i & 1)
			nn_add_scaled(scores + first, trial->scores[i] + first,
				      1 / (float)__builtin_popcount(parts), count);
}

/* The forest is there to be compared with, unless it is all that was asked for. */
static bool includes_a_mere_baseline(const struct failure_model *model, unsigned parts)
{
	for (size_t i = 0; model->part_count > 1 && i < model->part_count; i++)
		if (parts >> i & 1 && model->parts[i].method == &method_forest)
			return true;
	return false;
}

/* The best blend on the drives outside each fold, and lastly on all of them. */
static int choose(const struct trial *trial, float *scores, unsigned best[COHORT_FOLDS + 1])
{
	const struct cohort *cohort = trial->cohort;
	double merits[COHORT_FOLDS + 1] = {0};
	uint8_t *counted = malloc(cohort->count);
	struct drive_ranking ranking;
	int result = counted ? 0 : -1;

	memset(best, 0, (COHORT_FOLDS + 1) * sizeof(*best));
	for (unsigned parts = 1; result == 0 && parts < 1U << trial->model->part_count; parts++) {
		if (includes_a_mere_baseline(trial->model, parts))
			continue;
		blend(trial, parts, 0, cohort->rows, scores);
		result = ranking_make(&ranking, cohort, scores);
		for (size_t fold = 0; result == 0 && fold <= NO_FOLD; fold++) {
			for (size_t i = 0; i < cohort->count; i++)
				counted[i] = cohort_fold(&cohort->drives[i]) != fold;
			double merit = ranking_merit(ranking, counted) -
				       PART_MUST_ADD * __builtin_popcount(parts);
			if (!best[fold] || merit > merits[fold]) {
				merits[fold] = merit;
				best[fold] = parts;
			}
		}
		free(ranking.peaks);
	}
	free(counted);
	return result;
}

float *trial_choose(const struct trial *trial, unsigned *parts)
{
	const struct cohort *cohort = trial->cohort;
	float *scores = calloc(cohort->rows, sizeof(float));
	unsigned best[COHORT_FOLDS + 1];

	if (!scores || choose(trial, scores, best) < 0) {
		free(scores);
		return NULL;
	}
	*parts = best[NO_FOLD];
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		blend(trial, best[cohort_fold(drive)], drive->offset, drive->rows, scores);
	return scores;
}

/* Halfway from the worst healthy drive that must stay silent to the next drive above it. */
static int find_alarm(const struct cohort *cohort, const float *odds, float *alarm,
		      struct error *err)
{
	struct drive_ranking ranking;

	if (ranking_make(&ranking, cohort, odds) < 0)
		return fail_no_memory(err);
	float threshold = ranking_catch(ranking, ALARM_FALSE_SHARE, NULL).threshold,
	      above = threshold + 1;
	for (size_t i = 0; i < ranking.count && ranking.peaks[i].score > threshold; i++)
		above = ranking.peaks[i].score;
	free(ranking.peaks);
	*alarm = isfinite(threshold) ? (threshold + above) / 2 : 0;
	return 0;
}

static void keep_parts(struct failure_model *model, unsigned parts)
{
	size_t kept = 0;

	for (size_t i = 0; i < model->part_count; i++) {
		struct failure_part part = model->parts[i];

		for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
			if (!(parts >> i & 1))
				method_free(part.method, part.learners[fold]);
			else if (model->part_count > 1 && part.method->forget)
				part.method->forget(part.learners[fold]);
		if (parts >> i & 1)
			model->parts[kept++] = part;
	}
	model->part_count = kept;
}

struct failure_model *trial_finish(struct trial *trial, unsigned parts, double healthy_per_failed,
				   struct error *err)
{
	const struct cohort *cohort = trial->cohort;
	struct failure_model *model = trial->model;
	float *scores = calloc(cohort->rows, sizeof(float));

	if (!scores) {
		(void)fail_no_memory(err);
		return NULL;
	}
	blend(trial, parts, 0, cohort->rows, scores);
	model->calibration = calibration_fit(cohort, scores);
	if (healthy_per_failed > 0)
		model->calibration.offset += (float)log((double)model->healthy /
							(double)model->failed / healthy_per_failed);
	recalibrate(scores, cohort->rows, model->calibration);
	int result = find_alarm(cohort, scores, &model->alarm_odds, err);
	free(scores);
	if (result < 0)
		return NULL;
	keep_parts(model, parts);
	trial->model = NULL;
	return model;
}

int failure_model_continue(struct failure_model *model, const struct cohort *cohort,
			   const struct method_options *options, struct error *err)
{
	float *scores = calloc(cohort->rows, sizeof(float)), alarm = 0;

	if (!scores)
		return fail_no_memory(err);
	int result =
		parallel_run(COHORT_FOLDS, teach_fold,
			     &(struct lessons){cohort, model, model->parts, options, scores}, err);
	recalibrate(scores, cohort->rows, model->parts->calibration);
	recalibrate(scores, cohort->rows, model->calibration);
	if (result == 0 && (double)(cohort->count - cohort->failed) * ALARM_FALSE_SHARE >= 1) {
		result = find_alarm(cohort, scores, &alarm, err);
		model->alarm_odds = fmaxf(model->alarm_odds, alarm);
	}
	free(scores);
	model->failed = 0;
	for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
		model->failed += asldp_failures(model->parts->learners[fold]);
	model->failed /= COHORT_FOLDS - 1;
	if (cohort->count - cohort->failed > model->healthy)
		model->healthy = cohort->count - cohort->failed;
	if (strcmp(model->family, cohort->family) != 0)
		model->family[0] = '\0';
	return result;
}
