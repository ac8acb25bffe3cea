#include "model/failure/train/comparison.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/failure/media.h"

static int add_row(struct method_comparison *comparison, const char *name,
		   const struct cohort *cohort, const float *scores, const float *rule)
{
	comparison->rows[comparison->count].name = name;
	return detection_report_measure(&comparison->rows[comparison->count++].report, cohort,
					scores, rule);
}

int comparison_of_methods(struct method_comparison *comparison,
			  const struct cross_validation *validation, struct error *err)
{
	const struct failure_model *model = validation->model;
	unsigned parts = 0;
	float *chosen = cross_validation_choose(validation, &parts);
	int result = chosen ? 0 : -1;

	*comparison = (struct method_comparison){.chosen = failure_model_name(model, parts)};
	for (size_t i = 0; result == 0 && i < model->part_count; i++)
		result = add_row(comparison, model->parts[i].method->name, validation->cohort,
				 validation->scores[i], validation->scores[0]);
	if (result == 0 && model->part_count > 2)
		result = add_row(comparison, "auto", validation->cohort, chosen,
				 validation->scores[0]);
	free(chosen);
	return result < 0 ? fail_no_memory(err) : 0;
}

struct columns failure_model_test_columns(const struct failure_model *model)
{
	struct columns columns = model->columns;

	for (const struct media_counter *counter = media_counters; counter->name; counter++) {
		size_t at = 0;

		while (at < columns.count && strcmp(columns.names[at], counter->name) != 0)
			at++;
		if (at == columns.count && at < SERIES_MAX_COLUMNS)
			snprintf(columns.names[columns.count++], READING_NAME_BYTES, "%s",
				 counter->name);
	}
	return columns;
}

/* Overwrites the odds. */
static int count_alarms(struct method_comparison *comparison, const struct failure_model *model,
			const struct cohort *cohort, float *odds)
{
	struct drive_ranking ranking;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = 0; row < drive->rows; row++)
			odds[drive->offset + row] =
				failure_model_alarms(model, drive, row, odds[drive->offset + row]);
	if (drive_ranking_make(&ranking, cohort, odds) < 0)
		return -1;
	comparison->alarm = detection_rate_above(ranking, 0);
	free(ranking.peaks);
	return 0;
}

int comparison_of_model(struct method_comparison *comparison, struct failure_model *model,
			const struct cohort *cohort, struct error *err)
{
	float *own = calloc(cohort->rows, 2 * sizeof(float)),
	      *by_rule = own ? own + cohort->rows : NULL;
	void *rule = method_learn(&method_rule, cohort, NULL, err);
	int result = own && rule ? 0 : -1;

	*comparison = (struct method_comparison){.chosen = failure_model_name(model, ~0U),
						 .has_alarm = true};
	for (const struct series *drive = cohort->drives;
	     result == 0 && drive < cohort->drives + cohort->count; drive++) {
		method_rule.score(rule, drive, 0, by_rule + drive->offset);
		result = failure_model_score(model, drive, 0, own + drive->offset);
	}
	if (result < 0 || add_row(comparison, "rule", cohort, by_rule, by_rule) < 0 ||
	    add_row(comparison, "model", cohort, own, by_rule) < 0 ||
	    count_alarms(comparison, model, cohort, own) < 0)
		result = fail_no_memory(err);
	method_free(&method_rule, rule);
	free(own);
	return result;
}
