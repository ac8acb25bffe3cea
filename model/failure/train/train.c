#include "model/failure/train/train.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "model/failure/methods/detection_rate.h"
#include "model/failure/methods/feature_selection.h"

#define MIN_FAILED 4
#define MIN_HEALTHY 8
#define MANY_DAYS 0.01	    /* as a share of all */
#define MIN_PART_GAIN 0.003 /* in mean detection rate, or a part is not worth its cost */
#define RULE_HANDICAP 0.01  /* how far the rule must beat the growth method */
/* The alarm may let through this share, if each point of it detects FALSE_ALARM_COST more. */
#define MOST_FALSE_SHARE 0.0125
#define FALSE_ALARM_COST 20
#define SHARE_STEPS 25
#define NO_FOLD COHORT_FOLDS

/* Half of the key columns, or fewer if the model learns from many days that have fewer. */
static size_t columns_needed(const struct failure_model *model, const struct cohort *cohort)
{
	size_t days[SERIES_MAX_COLUMNS + 1] = {0}, needs = 1;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = 0; row < drive->rows; row++)
			days[failure_model_known(model, drive, row)]++;
	while (2 * needs < model->key_column_count &&
	       (double)days[needs] < MANY_DAYS * (double)cohort->rows)
		needs++;
	return needs;
}

int cross_validation_begin(struct cross_validation *validation, const struct cohort *cohort,
			   struct error *err)
{
	struct failure_model *model = calloc(1, sizeof(*model));
	struct feature_selection selection;

	*validation = (struct cross_validation){cohort, model};
	if (!model)
		return fail_no_memory(err);
	if (cohort->failed < MIN_FAILED || cohort->count - cohort->failed < MIN_HEALTHY)
		return fail(
			err,
			"the data has %zu failed drives and %zu others, and learning takes at least %d and %d;"
			" pool a fleet's exports, with failures marked",
			cohort->failed, cohort->count - cohort->failed, MIN_FAILED, MIN_HEALTHY);
	size_t foreseeable = 0;
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		foreseeable += drive->failed && series_row_ahead(drive, 1) >= 0;
	if (foreseeable < MIN_FAILED)
		return fail(
			err,
			"only %zu failed drives have a reading from the %d days before they failed, and learning takes %d",
			foreseeable, FAILURE_HORIZON, MIN_FAILED);
	if (cohort->columns.count == 0)
		return fail(err,
			    "no value in the data ever varies, so there is nothing to learn from");
	if (feature_selection_run(&selection, cohort, err) < 0)
		return -1;
	model->kind = cohort->kind;
	memcpy(model->family, cohort->family, sizeof(model->family));
	model->failed = cohort->failed;
	model->healthy = cohort->count - cohort->failed;
	model->columns = cohort->columns;
	model->key_column_count = selection.count;
	memcpy(model->key_columns, selection.columns, sizeof(selection.columns));
	model->needs = columns_needed(model, cohort);
	return 0;
}

void cross_validation_free(struct cross_validation *validation)
{
	failure_model_free(validation->model);
	for (size_t i = 0; i < METHOD_COUNT; i++)
		free(validation->scores[i]);
}

struct fold_job {
	const struct cohort *cohort;
	const struct failure_model *model;
	struct failure_part *part;
	const struct method_options *options;
	float *scores;
};

static int train_fold(void *context, size_t fold, struct error *err)
{
	const struct fold_job *job = context;
	const struct cohort *whole = job->cohort;
	const struct method *method = job->part->method;
	struct method_options options = *job->options;
	void **learner = &job->part->learners[fold];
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
		method->score(*learner, drive, 0, job->scores + drive->offset);
		for (size_t row = 0; !method->by_media_counters && row < drive->rows; row++)
			if (!failure_model_can_score(job->model, drive, row))
				job->scores[drive->offset + row] = NAN;
	}
	return 0;
}

static void recalibrate(float *scores, size_t count, struct calibration calibration)
{
	for (size_t i = 0; i < count; i++)
		scores[i] = calibrated(calibration, scores[i]);
}

int cross_validation_run(struct cross_validation *validation, const struct method *method,
			 const struct method_options *options, struct error *err)
{
	struct failure_part *part = &validation->model->parts[validation->model->part_count];
	float *scores = validation->scores[validation->model->part_count++] =
		calloc(validation->cohort->rows, sizeof(float));

	part->method = method;
	if (!scores)
		return fail_no_memory(err);
	if (parallel_run(COHORT_FOLDS, train_fold,
			 &(struct fold_job){validation->cohort, validation->model, part, options,
					    scores},
			 err) < 0)
		return -1;
	part->calibration = calibration_fit(validation->cohort, scores);
	recalibrate(scores, validation->cohort->rows, part->calibration);
	return 0;
}

static void blend(const struct cross_validation *validation, unsigned parts, size_t first,
		  size_t count, float *scores)
{
	memset(scores + first, 0, count * sizeof(float));
	for (size_t i = 0; i < validation->model->part_count; i++)
		if (parts >> i & 1)
			nn_add_scaled(scores + first, validation->scores[i] + first,
				      1 / (float)__builtin_popcount(parts), count);
}

/* The forest is there to be compared with, unless it is all that was asked for. */
static bool includes_forest(const struct failure_model *model, unsigned parts)
{
	for (size_t i = 0; model->part_count > 1 && i < model->part_count; i++)
		if (parts >> i & 1 && model->parts[i].method == &method_forest)
			return true;
	return false;
}

/*
 * What a blend must gain to be chosen. Among so many, one is ahead by luck, so a learned one must
 * beat the counters by the standard error of a detection rate.
 */
static double handicap_of(const struct failure_model *model, unsigned parts)
{
	const struct method *first = model->parts[__builtin_ctz(parts)].method;
	int count = __builtin_popcount(parts);

	if (count == 1 && first->by_media_counters)
		return first == &method_rule ? RULE_HANDICAP : 0;
	return 0.5 / sqrt((double)model->failed) + MIN_PART_GAIN * count;
}

/* The best blend on the drives outside each fold, and lastly on all of them. */
static int choose(const struct cross_validation *validation, float *scores,
		  unsigned best[COHORT_FOLDS + 1])
{
	const struct cohort *cohort = validation->cohort;
	double merits[COHORT_FOLDS + 1] = {0};
	uint8_t *counted = malloc(cohort->count);
	struct drive_ranking ranking;
	int result = counted ? 0 : -1;

	memset(best, 0, (COHORT_FOLDS + 1) * sizeof(*best));
	for (unsigned parts = 1; result == 0 && parts < 1U << validation->model->part_count;
	     parts++) {
		if (includes_forest(validation->model, parts))
			continue;
		blend(validation, parts, 0, cohort->rows, scores);
		result = drive_ranking_make(&ranking, cohort, scores);
		for (size_t fold = 0; result == 0 && fold <= NO_FOLD; fold++) {
			for (size_t i = 0; i < cohort->count; i++)
				counted[i] = cohort_fold(&cohort->drives[i]) != fold;
			double rate = detection_rate_mean(ranking, counted);
			double merit = rate > 0 ? rate - handicap_of(validation->model, parts) : -1;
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

float *cross_validation_choose(const struct cross_validation *validation, unsigned *parts)
{
	const struct cohort *cohort = validation->cohort;
	float *scores = calloc(cohort->rows, sizeof(float));
	unsigned best[COHORT_FOLDS + 1];

	if (!scores || choose(validation, scores, best) < 0) {
		free(scores);
		return NULL;
	}
	*parts = best[NO_FOLD];
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		blend(validation, best[cohort_fold(drive)], drive->offset, drive->rows, scores);
	return scores;
}

/*
 * Counts come in steps, so many failing drives can share a score that is just short of the
 * threshold for ALARM_FALSE_SHARE. A few more false alarms are then worth having.
 */
static float best_threshold(struct drive_ranking ranking)
{
	struct detection_rate best = detection_rate_at(ranking, ALARM_FALSE_SHARE, NULL);

	for (int step = 1; step <= SHARE_STEPS; step++) {
		struct detection_rate rate = detection_rate_at(
			ranking,
			ALARM_FALSE_SHARE +
				(MOST_FALSE_SHARE - ALARM_FALSE_SHARE) * step / SHARE_STEPS,
			NULL);

		if (isfinite(rate.threshold) &&
		    rate.detected - best.detected >
			    FALSE_ALARM_COST * (rate.false_alarms - best.false_alarms))
			best = rate;
	}
	return best.threshold;
}

/*
 * Halfway from the worst healthy drive that must stay silent to the next drive above it. Leaves
 * `alarm` as it is if too few healthy drives have any odds.
 */
static int place_alarm(const struct cohort *cohort, const float *odds, float *alarm)
{
	struct drive_ranking ranking;

	if (drive_ranking_make(&ranking, cohort, odds) < 0)
		return -1;
	float threshold = best_threshold(ranking), above = threshold + 1;
	for (size_t i = 0; i < ranking.count && ranking.peaks[i].score > threshold; i++)
		above = ranking.peaks[i].score;
	free(ranking.peaks);
	if (isfinite(threshold))
		*alarm = (threshold + above) / 2;
	return 0;
}

/* From the days that can have an alarm or, if those are too few, from all. Overwrites the odds. */
static int find_alarm(const struct failure_model *model, const struct cohort *cohort, float *odds,
		      float *alarm, struct error *err)
{
	*alarm = 0;
	if (place_alarm(cohort, odds, alarm) < 0)
		return fail_no_memory(err);
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = 0; row < drive->rows; row++)
			if (!failure_model_can_alarm(model, drive, row))
				odds[drive->offset + row] = NAN;
	return place_alarm(cohort, odds, alarm) < 0 ? fail_no_memory(err) : 0;
}

static void pick_parts(struct failure_model *model, const struct failure_model *all, unsigned parts)
{
	size_t counters[SERIES_MAX_COLUMNS];
	size_t count = method_media_columns(&all->columns, all->kind, counters);

	*model = *all;
	model->part_count = 0;
	for (size_t i = 0; i < all->part_count; i++)
		if (parts >> i & 1)
			model->parts[model->part_count++] = all->parts[i];
	if (failure_model_is_growth(model) && count) {
		model->key_column_count = count;
		model->needs = 1;
		memcpy(model->key_columns, counters, count * sizeof(counters[0]));
	}
}

int cross_validation_lend(const struct cross_validation *validation, unsigned parts,
			  double healthy_per_failed, struct failure_model *model, struct error *err)
{
	const struct cohort *cohort = validation->cohort;
	float *scores = calloc(cohort->rows, sizeof(float));

	if (!scores)
		return fail_no_memory(err);
	pick_parts(model, validation->model, parts);
	for (const struct failure_part *part = model->parts;
	     validation->model->part_count > 1 && part < model->parts + model->part_count; part++)
		for (size_t fold = 0; part->method->forget && fold < COHORT_FOLDS; fold++)
			part->method->forget(part->learners[fold]);
	blend(validation, parts, 0, cohort->rows, scores);
	model->calibration = calibration_fit(cohort, scores);
	if (healthy_per_failed > 0)
		model->calibration.offset += (float)log((double)model->healthy /
							(double)model->failed / healthy_per_failed);
	recalibrate(scores, cohort->rows, model->calibration);
	int result = find_alarm(model, cohort, scores, &model->alarm_odds, err);
	free(scores);
	return result;
}

struct failure_model *cross_validation_finish(struct cross_validation *validation, unsigned parts,
					      double healthy_per_failed, struct error *err)
{
	struct failure_model *model = validation->model, kept;

	if (cross_validation_lend(validation, parts, healthy_per_failed, &kept, err) < 0)
		return NULL;
	for (size_t i = 0; i < model->part_count; i++)
		for (size_t fold = 0; !(parts >> i & 1) && fold < COHORT_FOLDS; fold++)
			method_free(model->parts[i].method, model->parts[i].learners[fold]);
	*model = kept;
	validation->model = NULL;
	return model;
}

int failure_model_continue(struct failure_model *model, const struct cohort *cohort,
			   const struct method_options *options, struct error *err)
{
	float *scores = calloc(cohort->rows, sizeof(float)), alarm = 0;

	if (!scores)
		return fail_no_memory(err);
	int result =
		parallel_run(COHORT_FOLDS, train_fold,
			     &(struct fold_job){cohort, model, model->parts, options, scores}, err);
	recalibrate(scores, cohort->rows, model->parts->calibration);
	recalibrate(scores, cohort->rows, model->calibration);
	if (result == 0 && (double)(cohort->count - cohort->failed) * ALARM_FALSE_SHARE >= 1) {
		result = find_alarm(model, cohort, scores, &alarm, err);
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
