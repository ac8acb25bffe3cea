#include "model/failure/health/risk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/failure/health/trend.h"
#include "model/failure/media.h"
#include "model/nn/loss.h"

#define MAX_EXPLAINED 4

_Static_assert(METHOD_PAPERS <= HEALTH_MAX_OPINIONS, "each paper has an opinion");

int risk_models_load(struct risk_models *models, char *const *paths, struct error *err)
{
	*models = (struct risk_models){0};
	for (; *paths; paths++) {
		struct failure_model *model = failure_model_load(*paths, err);

		if (!model)
			return -1;
		enum drive_kind kind = model->kind;
		if (models->by_kind[kind]) {
			failure_model_free(model);
			return fail(err, "%s: it is a second model for the kind %s; give only one",
				    *paths, drive_kind_name(kind));
		}
		models->by_kind[kind] = model;
	}
	for (size_t paper = 0; paper < METHOD_PAPERS; paper++) {
		models->papers[paper] = failure_model_of_paper(paper, err);
		if (!models->papers[paper])
			return -1;
	}
	if (!models->by_kind[DRIVE_HARD_DISK])
		models->by_kind[DRIVE_HARD_DISK] = failure_model_default(err);
	return models->by_kind[DRIVE_HARD_DISK] ? 0 : -1;
}

void risk_models_free(struct risk_models *models)
{
	for (size_t kind = 0; kind < DRIVE_KINDS; kind++)
		failure_model_free(models->by_kind[kind]);
	for (size_t paper = 0; paper < METHOD_PAPERS; paper++)
		failure_model_free(models->papers[paper]);
}

/* Counted back from the last reading, so that just after midnight a day is not ten minutes long. */
static int32_t day_of(const struct reading *reading, const struct reading *now)
{
	return -(int32_t)fmin(round(reading_days_between(reading, now)), INT16_MAX);
}

int risk_series(struct series *series, const struct columns *columns,
		const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	struct series_writer *writer = calloc(1, sizeof(*writer));
	double values[SERIES_MAX_COLUMNS];
	int result = 0;

	if (!writer)
		return -1;
	series_restart(writer, columns->count);
	for (const struct reading *reading = readings; result == 0 && reading <= now; reading++) {
		if (reading < now && day_of(reading, now) == day_of(reading + 1, now))
			continue;
		for (size_t c = 0; c < columns->count; c++)
			values[c] = reading_get(reading, columns->names[c]);
		result = series_append(writer, day_of(reading, now), values);
	}
	*series = writer->series;
	free(writer);
	if (result < 0)
		series_free(series);
	return result;
}

/* NaN if the model cannot score the drive. */
static float forecast(struct failure_model *model, const struct reading *readings, size_t count,
		      bool *alarm)
{
	struct series series;
	float odds;

	if (risk_series(&series, &model->columns, readings, count) < 0)
		return NAN;
	if (failure_model_score(model, &series, series.rows - 1, &odds) < 0)
		odds = NAN;
	*alarm = failure_model_alarms(model, &series, series.rows - 1, odds);
	series_free(&series);
	return odds;
}

/* health_assess has already given reasons for the media error counters. */
static void explain(struct health *health, const struct failure_model *model,
		    const struct reading *readings, size_t count)
{
	for (size_t i = 0, told = 0; i < model->key_column_count && told < MAX_EXPLAINED; i++) {
		const char *name = model->columns.names[model->key_columns[i]];
		struct trend up = trend_of(readings, count, name, 1),
			     down = trend_of(readings, count, name, -1);
		struct trend trend = up.now - up.then >= down.then - down.now ? up : down;

		if (isnan(trend.now) || media_counter_named(name, model->kind) ||
		    (trend.now == 0 && trend.then == 0))
			continue;
		if (trend.then != trend.now)
			health_add(health, HEALTH_WARNING, "%s %s", name, trend_text(trend).text);
		else
			health_add(health, HEALTH_WARNING, "%s is %.15g", name, trend.now);
		told++;
	}
}

void risk_assess_quickly(struct health *health, const struct risk_models *models,
			 const struct reading *readings, size_t count)
{
	struct failure_model *model = count ? models->by_kind[readings[count - 1].kind] : NULL;

	health_assess(health, readings, count);
	float odds = model ? forecast(model, readings, count, &health->alarm) : NAN;
	if (!model || isnan(odds))
		return;
	health->has_risk = true;
	health->risk = nn_sigmoid(odds);
	snprintf(health->basis, sizeof(health->basis),
		 "%s; the model %s, trained on %" PRIu64 " failures of %s", health_sources(count),
		 failure_model_name(model, ~0U).text, model->failed,
		 model->family[0] ? model->family : "various drives");
	if (health->alarm) {
		health_add(
			health, HEALTH_WARNING,
			"the model gives it a %.1f%% chance of failing within %d days; plan to drain it",
			fmin(100 * health->risk, 99.9), FAILURE_HORIZON);
		explain(health, model, readings, count);
	} else if (health->level == HEALTH_UNKNOWN) {
		health_add(health, HEALTH_OK, "the model sees no sign of failure");
	}
}

void risk_add_opinions(struct health *health, const struct risk_models *models,
		       const struct reading *readings, size_t count)
{
	health->opinion_count = 0;
	for (size_t paper = 0; count && paper < METHOD_PAPERS; paper++) {
		struct failure_model *model = models->papers[paper];
		bool alarm = false;
		float odds = model && model->kind == readings[count - 1].kind
				     ? forecast(model, readings, count, &alarm)
				     : NAN;

		if (!isnan(odds))
			health->opinions[health->opinion_count++] = (struct health_opinion){
				method_papers[paper]->name, nn_sigmoid(odds), alarm};
	}
}

void risk_assess(struct health *health, const struct risk_models *models,
		 const struct reading *readings, size_t count)
{
	risk_assess_quickly(health, models, readings, count);
	risk_add_opinions(health, models, readings, count);
}

struct risk_summary risk_summary(const struct health *health)
{
	struct risk_summary summary;
	int length = snprintf(summary.text, sizeof(summary.text), "risk %.1f%%%s",
			      100 * health->risk, health->alarm ? " (alarm)" : "");

	for (size_t i = 0; i < health->opinion_count; i++)
		length += snprintf(summary.text + length, sizeof(summary.text) - (size_t)length,
				   "%s %s %.1f%%%s",
				   i ? "," : "; other opinions:", health->opinions[i].method,
				   100 * health->opinions[i].risk,
				   health->opinions[i].alarm ? " (alarm)" : "");
	return summary;
}
