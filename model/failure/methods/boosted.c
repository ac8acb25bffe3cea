/*
 * Two methods that are one set of trees over a drive's summary.
 *
 * `boosted` is ours. It may only find more bad signs worse, and it learns from each drive's
 * worst-looking days, since a drive is judged by its peak and many give no sign until the end.
 * `forest` is the random forest that ASLDP is measured against.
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

struct wood {
	size_t count, columns[SERIES_MAX_COLUMNS];
	struct trees trees;
};

static int add_day(struct examples *examples, const struct wood *wood, const struct series *drive,
		   size_t row)
{
	float figures[SUMMARY_MAX];

	summary_fill(drive, row, wood->columns, wood->count, figures);
	return examples_add(examples, figures, drive->failed);
}

/* Before there are trees, by the plain sum of the bad signs. */
static float badness(const struct wood *wood, const int *signs, const struct series *drive,
		     size_t row)
{
	float figures[SUMMARY_MAX], sum = 0;

	summary_fill(drive, row, wood->columns, wood->count, figures);
	if (wood->trees.count)
		return trees_answer(&wood->trees, figures);
	for (size_t i = 0; i < SUMMARY_FIGURES * wood->count; i++)
		sum += isnan(figures[i]) ? 0 : (float)signs[i] * figures[i];
	return sum;
}

static int add_worst_days(struct examples *examples, const struct wood *wood, const int *signs,
			  const struct series *drive)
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
		struct day day = {badness(wood, signs, drive, row), row};
		size_t at = count;
		for (; at && worst[at - 1].badness <= day.badness; at--)
			worst[at] = worst[at - 1];
		worst[at] = day;
		count += count < WORST_DAYS;
	}
	for (size_t i = 0; i < count; i++)
		if (add_day(examples, wood, drive, worst[i].row) < 0)
			return -1;
	return 0;
}

static int boosted_train(void *learner, const struct cohort *cohort,
			 const struct method_options *options, struct error *err)
{
	struct wood *wood = learner;
	int signs[SUMMARY_FIGURES * CLUES_MAX] = {0}, result = 0;
	struct tree_rules rules = {.trees = 100,
				   .depth = 2,
				   .least_weight = 1,
				   .damping = 5,
				   .rate = 0.1,
				   .signs = signs};
	struct clues clues;

	if (clues_find(&clues, cohort, err) < 0)
		return -1;
	wood->count = clues.count;
	for (size_t i = 0; i < SUMMARY_FIGURES * clues.count; i++) {
		wood->columns[i % clues.count] = clues.columns[i % clues.count];
		signs[i] = i / clues.count == SUMMARY_MOVES ? 1 : clues.signs[i % clues.count];
	}
	struct examples examples = {.width = SUMMARY_FIGURES * clues.count};
	for (int round = 0; result == 0 && round < ROUNDS; round++) {
		for (size_t i = 0; result == 0 && i < cohort->count; i++)
			result = add_worst_days(&examples, wood, signs, &cohort->drives[i]);
		if (result == 0)
			result = trees_boost(&wood->trees, &examples, rules);
	}
	free(examples.rows);
	return result < 0 ? fail_no_memory(err) : 0;
}

static int add_forest_days(struct examples *examples, const struct wood *wood,
			   const struct series *drive, struct random *random)
{
	size_t days = drive->failed ? FOREST_FAILING_DAYS : FOREST_HEALTHY_DAYS;

	for (size_t i = 0; i < days && i < drive->rows; i++) {
		size_t row =
			drive->failed ? drive->rows - 1 - i : random_below(random, drive->rows);

		if (drive->dates[row].reported && add_day(examples, wood, drive, row) < 0)
			return -1;
	}
	return 0;
}

static int forest_train(void *learner, const struct cohort *cohort,
			const struct method_options *options, struct error *err)
{
	struct tree_rules rules = {.trees = 40, .depth = 10, .least_weight = 10, .damping = 1};
	struct random random = {options->seed};
	struct wood *wood = learner;
	struct clues clues;
	int result = clues_find(&clues, cohort, err);

	if (result < 0)
		return -1;
	for (wood->count = 0; wood->count < clues.count; wood->count++)
		wood->columns[wood->count] = clues.columns[wood->count];
	struct examples examples = {.width = SUMMARY_FIGURES * wood->count};
	for (size_t i = 0; result == 0 && i < cohort->count; i++)
		result = add_forest_days(&examples, wood, &cohort->drives[i], &random);
	if (result == 0)
		result = trees_vote(&wood->trees, &examples, rules, &random);
	free(examples.rows);
	return result < 0 ? fail_no_memory(err) : 0;
}

static void boosted_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	const struct wood *wood = learner;
	float figures[SUMMARY_MAX];

	for (size_t row = first; row < drive->rows; row++) {
		summary_fill(drive, row, wood->columns, wood->count, figures);
		*scores++ = trees_answer(&wood->trees, figures);
	}
}

static void forest_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	boosted_score(learner, drive, first, scores);
	for (size_t i = 0; i < drive->rows - first; i++)
		scores[i] = trees_log_odds(scores[i]);
}

static void wood_put(const void *learner, struct safetensors *file)
{
	const struct wood *wood = learner;

	method_put_columns(file, wood->columns, wood->count);
	trees_put(&wood->trees, "trees", file);
}

static int wood_get(void *learner, const struct safetensors *file, size_t width, struct error *err)
{
	struct wood *wood = learner;

	if (method_get_columns(file, width, SERIES_MAX_COLUMNS, wood->columns, &wood->count, err) <
	    0)
		return -1;
	return trees_get(&wood->trees, "trees", file, SUMMARY_FIGURES * wood->count, err);
}

static void wood_release(void *learner)
{
	free(((struct wood *)learner)->trees.nodes);
}

const struct method method_boosted = {
	.name = "boosted",
	.size = sizeof(struct wood),
	.train = boosted_train,
	.score = boosted_score,
	.put = wood_put,
	.get = wood_get,
	.release = wood_release,
};

const struct method method_forest = {
	.name = "forest",
	.size = sizeof(struct wood),
	.train = forest_train,
	.score = forest_score,
	.put = wood_put,
	.get = wood_get,
	.release = wood_release,
};
