#include "model/failure/blend/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void failure_model_free(struct failure_model *model)
{
	for (size_t i = 0; model && i < model->part_count; i++)
		for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
			method_free(model->parts[i].method, model->parts[i].learners[fold]);
	free(model);
}

struct failure_name failure_model_name(const struct failure_model *model, unsigned parts)
{
	struct failure_name name = {""};

	for (size_t i = 0, length = 0; i < model->part_count; i++)
		if (parts >> i & 1)
			length += (size_t)snprintf(name.text + length, sizeof(name.text) - length,
						   "%s%s", length ? "+" : "",
						   model->parts[i].method->name);
	return name;
}

void *failure_model_learner(const struct failure_model *model, const struct method *method)
{
	for (size_t i = 0; model && i < model->part_count; i++)
		if (model->parts[i].method == method)
			return model->parts[i].learners[0];
	return NULL;
}

bool failure_model_is_growth(const struct failure_model *model)
{
	return model->part_count == 1 && model->parts[0].method == &method_growth;
}

size_t failure_model_known(const struct failure_model *model, const struct series *drive,
			   size_t row)
{
	size_t known = 0, reported = 0;

	for (size_t i = 0; i < model->key_column_count; i++) {
		const struct cell *cell = series_cell(drive, (ptrdiff_t)row, model->key_columns[i]);

		known += isnan(cell->value) ? 0 : 1;
		reported += cell->reported;
	}
	return reported ? known : 0;
}

bool failure_model_can_score(const struct failure_model *model, const struct series *drive,
			     size_t row)
{
	return failure_model_known(model, drive, row) >= model->needs;
}

int failure_model_score(struct failure_model *model, const struct series *drive, size_t first,
			float *odds)
{
	size_t count = drive->rows - first;
	float *scores = calloc(count + 1, sizeof(float));

	if (!scores)
		return -1;
	memset(odds, 0, count * sizeof(float));
	for (const struct failure_part *part = model->parts;
	     part < model->parts + model->part_count; part++) {
		for (size_t fold = 0; fold < COHORT_FOLDS; fold++) {
			part->method->score(part->learners[fold], drive, first, scores);
			for (size_t i = 0; i < count; i++)
				odds[i] += calibrated(part->calibration, scores[i]);
		}
	}
	for (size_t i = 0; i < count; i++)
		odds[i] = failure_model_can_score(model, drive, first + i)
				  ? calibrated(model->calibration,
					       odds[i] / (float)(model->part_count * COHORT_FOLDS))
				  : NAN;
	free(scores);
	return 0;
}

bool failure_model_can_alarm(const struct failure_model *model, const struct series *drive,
			     size_t row)
{
	bool must_see_change = failure_model_is_growth(model);

	for (size_t i = 0; i < model->key_column_count; i++) {
		size_t column = model->key_columns[i];
		float now = series_cell(drive, (ptrdiff_t)row, column)->value;

		if (isnan(series_cell(drive, (ptrdiff_t)row - 1, column)->value))
			continue;
		for (ptrdiff_t back = 1; !isnan(now) && back <= FAILURE_HORIZON; back++) {
			float then = series_cell(drive, (ptrdiff_t)row - back, column)->value;

			if (isnan(then) ? !must_see_change : then != now)
				return true;
		}
	}
	return false;
}

bool failure_model_alarms(const struct failure_model *model, const struct series *drive, size_t row,
			  float odds)
{
	return odds > model->alarm_odds && failure_model_can_alarm(model, drive, row);
}

int failure_model_check_cohort(const struct failure_model *model, const struct cohort *cohort,
			       struct error *err)
{
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		for (size_t row = 0; row < drive->rows; row++)
			if (failure_model_can_score(model, drive, row))
				return 0;
	return fail(
		err,
		"no row of the data has %zu of the %zu columns that the model relies on, such as %s",
		(size_t)model->needs, model->key_column_count,
		model->columns.names[model->key_columns[0]]);
}
