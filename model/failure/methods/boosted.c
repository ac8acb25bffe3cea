/*
 * Two methods that are one set of trees over a drive's summary.
 *
 * `boosted` is ours. It is constrained so that a worse attribute never lowers the score. It learns
 * from each drive's worst-looking days, since a drive is scored by its peak and many give no sign
 * until the end. `forest` is the random forest that ASLDP is measured against.
 */
#include <stdlib.h>

#include "model/failure/methods/feature_selection.h"
#include "model/failure/methods/method.h"
#include "model/failure/methods/summary.h"
#include "model/failure/methods/trees.h"

#define WORST_DAYS 2
#define ROUNDS 2 /* each adds the days that look worst by then */

#define FOREST_FAILING_DAYS 7
#define FOREST_HEALTHY_DAYS 5

struct tree_model {
	size_t count, columns[SERIES_MAX_COLUMNS];
	struct trees trees;
};

static int add_day(struct examples *examples, const struct tree_model *model,
		   const struct series *drive, size_t row)
{
	float features[SUMMARY_MAX];

	summary_fill(drive, row, model->columns, model->count, features);
	return examples_add(examples, features, drive->failed);
}

/* Before there are trees, by the plain sum of the bad signs. */
static float badness(const struct tree_model *model, const int *signs, const struct series *drive,
		     size_t row)
{
	float features[SUMMARY_MAX], sum = 0;

	summary_fill(drive, row, model->columns, model->count, features);
	if (model->trees.count)
		return trees_predict(&model->trees, features);
	for (size_t i = 0; i < SUMMARY_FEATURES * model->count; i++)
		sum += isnan(features[i]) ? 0 : (float)signs[i] * features[i];
	return sum;
}

static int add_worst_days(struct examples *examples, const struct tree_model *model,
			  const int *signs, const struct series *drive)
{
	struct day {
		float badness;
		size_t row;
	} worst[WORST_DAYS + 1];
	size_t count = 0;

	/* Not the first day, which shows no change, unless it is all there is. */
	for (size_t row = drive->rows > 2; row < drive->rows; row++) {
		if (!series_counts(drive, row))
			continue;
		struct day day = {badness(model, signs, drive, row), row};
		size_t at = count;
		for (; at && worst[at - 1].badness <= day.badness; at--)
			worst[at] = worst[at - 1];
		worst[at] = day;
		count += count < WORST_DAYS;
	}
	for (size_t i = 0; i < count; i++)
		if (add_day(examples, model, drive, worst[i].row) < 0)
			return -1;
	return 0;
}

static int boosted_train(void *learner, const struct cohort *cohort,
			 const struct method_options *options, struct error *err)
{
	struct tree_model *model = learner;
	int signs[SUMMARY_FEATURES * FEATURE_SELECTION_MAX] = {0}, result = 0;
	struct tree_options tree_options = {.trees = 100,
					    .depth = 2,
					    .min_weight = 1,
					    .damping = 5,
					    .rate = 0.1,
					    .signs = signs};
	struct feature_selection selection;

	if (feature_selection_run(&selection, cohort, err) < 0)
		return -1;
	model->count = selection.count;
	for (size_t i = 0; i < SUMMARY_FEATURES * selection.count; i++) {
		model->columns[i % selection.count] = selection.columns[i % selection.count];
		signs[i] = i / selection.count == SUMMARY_MOVES
				   ? 1
				   : selection.signs[i % selection.count];
	}
	struct examples examples = {.width = SUMMARY_FEATURES * selection.count};
	for (int round = 0; result == 0 && round < ROUNDS; round++) {
		for (size_t i = 0; result == 0 && i < cohort->count; i++)
			result = add_worst_days(&examples, model, signs, &cohort->drives[i]);
		if (result == 0)
			result = trees_boost(&model->trees, &examples, tree_options);
	}
	free(examples.rows);
	return result < 0 ? fail_no_memory(err) : 0;
}

static int add_forest_days(struct examples *examples, const struct tree_model *model,
			   const struct series *drive, struct random *random)
{
	size_t days = drive->failed ? FOREST_FAILING_DAYS : FOREST_HEALTHY_DAYS;

	for (size_t i = 0; i < days && i < drive->rows; i++) {
		size_t row =
			drive->failed ? drive->rows - 1 - i : random_below(random, drive->rows);

		if (drive->dates[row].reported && add_day(examples, model, drive, row) < 0)
			return -1;
	}
	return 0;
}

static int forest_train(void *learner, const struct cohort *cohort,
			const struct method_options *options, struct error *err)
{
	struct tree_options tree_options = {
		.trees = 40, .depth = 10, .min_weight = 10, .damping = 1};
	struct random random = {options->seed};
	struct tree_model *model = learner;
	struct feature_selection selection;
	int result = feature_selection_run(&selection, cohort, err);

	if (result < 0)
		return -1;
	for (model->count = 0; model->count < selection.count; model->count++)
		model->columns[model->count] = selection.columns[model->count];
	struct examples examples = {.width = SUMMARY_FEATURES * model->count};
	for (size_t i = 0; result == 0 && i < cohort->count; i++)
		result = add_forest_days(&examples, model, &cohort->drives[i], &random);
	if (result == 0)
		result = trees_vote(&model->trees, &examples, tree_options, &random);
	free(examples.rows);
	return result < 0 ? fail_no_memory(err) : 0;
}

static void boosted_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	const struct tree_model *model = learner;
	float features[SUMMARY_MAX];

	for (size_t row = first; row < drive->rows; row++) {
		summary_fill(drive, row, model->columns, model->count, features);
		*scores++ = trees_predict(&model->trees, features);
	}
}

static void forest_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	boosted_score(learner, drive, first, scores);
	for (size_t i = 0; i < drive->rows - first; i++)
		scores[i] = trees_log_odds(scores[i]);
}

static void tree_model_put(const void *learner, struct safetensors *file)
{
	const struct tree_model *model = learner;

	method_put_columns(file, model->columns, model->count);
	trees_put(&model->trees, "trees", file);
}

static int tree_model_get(void *learner, const struct safetensors *file, size_t width,
			  struct error *err)
{
	struct tree_model *model = learner;

	if (method_get_columns(file, width, SERIES_MAX_COLUMNS, model->columns, &model->count,
			       err) < 0)
		return -1;
	return trees_get(&model->trees, "trees", file, SUMMARY_FEATURES * model->count, err);
}

static void tree_model_release(void *learner)
{
	free(((struct tree_model *)learner)->trees.nodes);
}

const struct method method_boosted = {
	.name = "boosted",
	.size = sizeof(struct tree_model),
	.train = boosted_train,
	.score = boosted_score,
	.put = tree_model_put,
	.get = tree_model_get,
	.release = tree_model_release,
};

const struct method method_forest = {
	.name = "forest",
	.size = sizeof(struct tree_model),
	.train = forest_train,
	.score = forest_score,
	.put = tree_model_put,
	.get = tree_model_get,
	.release = tree_model_release,
};
