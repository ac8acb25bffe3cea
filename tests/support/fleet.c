#include "tests/support/fleet.h"

#include <stdio.h>

#include "model/failure/train/comparison.h"

#define FIRST_DAY 20000

static void add_drive(struct sorter *sorter, struct fleet_plan plan, size_t index,
		      struct random *random)
{
	static struct reading reading = {.model = "made up", .kind = DRIVE_NVME};
	bool fails = index % 5 == 0;
	size_t days = fails ? 25 + random_below(random, FLEET_DAYS - 25) : FLEET_DAYS;
	double errors = index % 23 == 1 ? 7 : 0, spare = 100, written = 1e6 * random_unit(random);
	struct error err;

	snprintf(reading.serial, sizeof(reading.serial), "S%u-%zu", (unsigned)plan.seed, index);
	for (size_t day = 0; day < days; day++) {
		double harm = fails && day + 9 >= days ? (double)(1 + random_below(random, 5)) : 0;

		errors += plan.sign == FLEET_ERRORS ? harm : 0;
		spare -= plan.sign == FLEET_SPARE ? harm : 0;
		written += 1000 + 500 * random_unit(random);
		reading.time_s = (int64_t)(FIRST_DAY + day) * SECONDS_A_DAY;
		reading.failed = fails && day + 1 == days;
		reading_set(&reading, "available_spare", spare);
		reading_set(&reading, "data_units_written", floor(written));
		reading_set(&reading, "media_errors", errors);
		reading_set(&reading, "temperature", (double)(35 + random_below(random, 5)));
		if (reading.failed || random_below(random, 30))
			assert_ok(sorter_add(sorter, &reading, &err));
	}
}

void made_up_fleet(struct cohort *cohort, struct fleet_plan plan)
{
	static const struct columns columns = {
		FLEET_COLUMNS,
		{"available_spare", "data_units_written", "media_errors", "temperature"}};
	struct random random = {plan.seed};
	struct error err;
	struct sorter *sorter = sorter_new(&err);

	for (size_t i = 0; i < plan.drives; i++)
		add_drive(sorter, plan, i, &random);
	assert_ok(cohort_load(cohort, sorter, DRIVE_NVME, &columns, &err));
	sorter_free(sorter);
}

struct failure_model *trained_model(const struct cohort *cohort, const struct method *method,
				    struct method_options options)
{
	struct cross_validation validation;
	struct error err;

	assert_ok(cross_validation_begin(&validation, cohort, &err));
	assert_ok(cross_validation_run(&validation, method, &options, &err));
	struct failure_model *model = cross_validation_finish(&validation, 1, 0, &err);
	cr_assert_not_null(model, "%s", err.text);
	cross_validation_free(&validation);
	return model;
}

double detected_by_model(struct failure_model *model, const struct cohort *cohort)
{
	struct method_comparison comparison;
	struct error err;

	assert_ok(comparison_of_model(&comparison, model, cohort, &err));
	return comparison.rows[1].report.detected[FALSE_ALARM_LEVELS - 1].value;
}
