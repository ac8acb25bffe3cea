/*
 * Leaves out each family in turn. A model is trained and its alarm set on the other families, as
 * `smart train` would do it, and is then scored on the family that it has not seen.
 */
#include <stdlib.h>
#include <string.h>

#include "bench/failure/experiments.h"
#include "model/failure/train/families.h"

/* Each has a value for every row of the cohort. */
struct held_out {
	float *rule, *odds, *alarms;
};

/* That family's drives, or all the others. Release them with free(part->drives). */
static int pick(struct cohort *part, const struct cohort *whole, const char *family, bool inside,
		struct error *err)
{
	*part = *whole;
	part->count = part->failed = 0;
	part->drives = calloc(whole->count + 1, sizeof(*part->drives));
	if (!part->drives)
		return fail_no_memory(err);
	for (size_t i = 0; i < whole->count; i++) {
		if ((strcmp(whole->drives[i].model, family) == 0) == inside) {
			part->drives[part->count] = whole->drives[i];
			part->drives[part->count++].fold = whole->drives[i].key % COHORT_FOLDS;
			part->failed += whole->drives[i].failed;
		}
	}
	return 0;
}

static struct failure_model *learn(struct cohort *cohort, const struct failure_model *like,
				   struct error *err)
{
	struct method_options options = METHOD_DEFAULTS;
	struct cross_validation validation = {0};
	int result = families_make_folds(cohort) < 0
			     ? fail_no_memory(err)
			     : cross_validation_begin(&validation, cohort, err);

	for (size_t i = 0; result == 0 && i < like->part_count; i++)
		result = cross_validation_run(&validation, like->parts[i].method, &options, err);
	struct failure_model *model =
		result == 0
			? cross_validation_finish(&validation, (1U << like->part_count) - 1, 0, err)
			: NULL;
	cross_validation_free(&validation);
	return model;
}

static int score(struct held_out held, struct failure_model *model, const struct cohort *family,
		 struct error *err)
{
	void *rule = method_learn(&method_rule, family, NULL, err);
	int result = rule ? 0 : -1;

	for (const struct series *drive = family->drives;
	     result == 0 && drive < family->drives + family->count; drive++) {
		float *odds = held.odds + drive->offset;

		method_rule.score(rule, drive, 0, held.rule + drive->offset);
		result = failure_model_score(model, drive, 0, odds) < 0 ? fail_no_memory(err) : 0;
		for (size_t row = 0; row < drive->rows; row++)
			held.alarms[drive->offset + row] =
				failure_model_alarms(model, drive, row, odds[row]);
	}
	method_free(&method_rule, rule);
	return result;
}

static int report(struct held_out held, const struct cohort *cohort, const char *name,
		  json_object *results, struct error *err)
{
	struct detection_report own;
	struct drive_ranking ranking;

	if (detection_report_measure(&own, cohort, held.odds, held.rule) < 0 ||
	    drive_ranking_make(&ranking, cohort, held.alarms) < 0)
		return fail_no_memory(err);
	struct detection_rate alarm = detection_rate_above(ranking, 0);
	double caught = own.detected[FALSE_ALARM_LEVELS - 1].value;
	json_object *row = json_object_new_object();

	free(ranking.peaks);
	printf("%-26s %6zu %7zu %6.1f %6.1f  %+5.1f (%+3.0f %+3.0f) %7.1f %7.2f\n", name,
	       cohort->failed, cohort->count - cohort->failed, 100 * (caught - own.over_rule.value),
	       100 * caught, 100 * own.over_rule.value, 100 * own.over_rule.low,
	       100 * own.over_rule.high, 100 * alarm.detected, 100 * alarm.false_alarms);
	json_put_figure(row, "caught_at_1pct", caught);
	json_put_figure(row, "over_rule_at_1pct", own.over_rule.value);
	json_put_figure(row, "alarm_caught", alarm.detected);
	json_put_figure(row, "alarm_false", alarm.false_alarms);
	json_object_object_add(results, name, row);
	return 0;
}

static int leave_out(struct held_out held, const struct cohort *cohort, const char *name,
		     const struct failure_model *like, json_object *results, struct error *err)
{
	struct cohort others = {0}, family = {0};
	struct failure_model *model =
		pick(&others, cohort, name, false, err) == 0 ? learn(&others, like, err) : NULL;
	bool failed = !model || pick(&family, cohort, name, true, err) < 0 ||
		      score(held, model, &family, err) < 0 ||
		      report(held, &family, name, results, err) < 0;

	failure_model_free(model);
	free(others.drives);
	free(family.drives);
	return failed ? fail_at(err, "without %s", name) : 0;
}

int experiment_families(const struct cohort *cohort, const struct failure_model *like,
			json_object *results, struct error *err)
{
	float *all = calloc(cohort->rows, 3 * sizeof(float));
	struct families families;

	if (!all || families_list(&families, cohort) < 0) {
		free(all);
		return fail_no_memory(err);
	}
	struct held_out held = {all, all + cohort->rows, all + 2 * cohort->rows};
	int result = 0;
	printf("%-43s %-29s %s\n", "", "% CAUGHT AT 1% FALSE ALARMS", "ITS OWN ALARM");
	printf("%-26s %6s %7s %6s %6s  %-15s %7s %7s\n", "LEFT OUT", "FAILED", "HEALTHY", "RULE",
	       "MODEL", "OVER THE RULE", "CAUGHT", "FALSE");
	for (size_t i = 0; result == 0 && i < families.count; i++)
		result = leave_out(held, cohort, families.items[i].name, like, results, err);
	if (result == 0)
		result = report(held, cohort, "together", results, err);
	free(families.items);
	free(all);
	return result;
}
