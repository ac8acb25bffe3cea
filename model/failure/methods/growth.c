/*
 * The rule, with each counter's recent rise beside its count. The form is fixed, because weights
 * that are learned from some families of drive do worse on others than equal ones. Training sets
 * only the scale of the risk and the alarm.
 */
#include <string.h>

#include "model/failure/methods/method.h"

#define DAYS 60
/* Past this, a rise in one counter says more than the root in weigh() allows it to. */
#define STEEP_RISE 200

/*
 * Seagate's disks show one fault in several counters, and count eight sectors for each physical
 * one. Hitachi's and WD's show it once, and are known by having attribute 198 but not 187.
 */
#define SPARING_WEIGHT 2
#define SPARING_LACKS "smart_187_raw"
#define SPARING_HAS "smart_198_raw"

struct growth {
	size_t count, columns[SERIES_MAX_COLUMNS];
	uint64_t lacks, has; /* those two columns, counted from 1, and 0 if the data had none */
};

static int growth_train(void *learner, const struct cohort *cohort,
			const struct method_options *options, struct error *err)
{
	struct growth *growth = learner;

	growth->count = method_media_columns(&cohort->columns, cohort->kind, growth->columns);
	for (const size_t *column = growth->columns; column < growth->columns + growth->count;
	     column++) {
		if (strcmp(cohort->columns.names[*column], SPARING_LACKS) == 0)
			growth->lacks = *column + 1;
		if (strcmp(cohort->columns.names[*column], SPARING_HAS) == 0)
			growth->has = *column + 1;
	}
	return 0;
}

/* The root makes a few errors of two kinds worse than many of one. */
static float weigh(float count)
{
	return count > 0 ? sqrtf(log1pf(count)) : 0;
}

/*
 * By the highest count and the largest rise, so that a count that comes and goes scores steadily.
 * An unknown value fails every comparison.
 */
static float score_counter(const struct series *drive, size_t row, size_t column, float *steepest)
{
	float highest = 0, lowest = INFINITY, rise = 0;

	for (size_t at = row > DAYS ? row - DAYS : 0; at <= row; at++) {
		float value = series_cell(drive, (ptrdiff_t)at, column)->value;

		highest = value > highest ? value : highest;
		lowest = value < lowest ? value : lowest;
		rise = value - lowest > rise ? value - lowest : rise;
	}
	*steepest = fmaxf(*steepest, rise);
	return weigh(highest) + weigh(rise);
}

static bool counts_sparingly(const struct growth *growth, const struct series *drive, size_t row)
{
	return growth->lacks && growth->has &&
	       isnan(series_cell(drive, (ptrdiff_t)row, growth->lacks - 1)->value) &&
	       !isnan(series_cell(drive, (ptrdiff_t)row, growth->has - 1)->value);
}

static void growth_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	const struct growth *growth = learner;

	for (size_t row = first; row < drive->rows; row++) {
		float sum = 0, steepest = STEEP_RISE;

		for (size_t i = 0; i < growth->count; i++)
			sum += score_counter(drive, row, growth->columns[i], &steepest);
		sum += logf(steepest / STEEP_RISE);
		*scores++ =
			log1pf(counts_sparingly(growth, drive, row) ? SPARING_WEIGHT * sum : sum);
	}
}

static void growth_put(const void *learner, struct safetensors *file)
{
	const struct growth *growth = learner;

	method_put_columns(file, growth->columns, growth->count);
	safetensors_set(file, "lacks", "%zu", (size_t)growth->lacks);
	safetensors_set(file, "has", "%zu", (size_t)growth->has);
}

static int growth_get(void *learner, const struct safetensors *file, size_t width,
		      struct error *err)
{
	struct growth *growth = learner;

	if (safetensors_count(file, "lacks", 0, width, &growth->lacks, err) < 0 ||
	    safetensors_count(file, "has", 0, width, &growth->has, err) < 0)
		return -1;
	return method_get_media_columns(file, width, growth->columns, &growth->count, err);
}

const struct method method_growth = {
	.name = "growth",
	.size = sizeof(struct growth),
	.by_media_counters = true,
	.train = growth_train,
	.score = growth_score,
	.put = growth_put,
	.get = growth_get,
};
