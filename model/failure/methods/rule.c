/* The rule that every model is shown beside: the sum of log(1 + count) over the counts of bad
 * media. */
#include "model/failure/methods/method.h"

struct rule {
	size_t count, columns[SERIES_MAX_COLUMNS];
};

/* With no such counts in the data it scores every day alike, and so detects nothing. */
static int rule_train(void *learner, const struct cohort *cohort,
		      const struct method_options *options, struct error *err)
{
	struct rule *rule = learner;

	rule->count = method_media_columns(&cohort->columns, cohort->kind, rule->columns);
	return 0;
}

static void rule_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	const struct rule *rule = learner;

	for (size_t row = first; row < drive->rows; row++) {
		float sum = 0;

		for (size_t i = 0; i < rule->count; i++)
			sum += fmaxf(series_cell(drive, (ptrdiff_t)row, rule->columns[i])->level,
				     0);
		*scores++ = log1pf(sum);
	}
}

static void rule_put(const void *learner, struct safetensors *file)
{
	const struct rule *rule = learner;

	method_put_columns(file, rule->columns, rule->count);
}

static int rule_get(void *learner, const struct safetensors *file, size_t width, struct error *err)
{
	struct rule *rule = learner;

	return method_get_media_columns(file, width, rule->columns, &rule->count, err);
}

const struct method method_rule = {
	.name = "rule",
	.size = sizeof(struct rule),
	.by_media_counters = true,
	.train = rule_train,
	.score = rule_score,
	.put = rule_put,
	.get = rule_get,
};
