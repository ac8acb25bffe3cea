#include <stdlib.h>

#include "model/failure/methods/siadfp_data.h"
#include "tests/support/fleet.h"

static struct cohort taught, other;

static void begin(void)
{
	enter_scratch();
	made_up_fleet(&taught, (struct fleet_plan){1, 100, FLEET_SPARE});
	made_up_fleet(&other, (struct fleet_plan){2, 100, FLEET_SPARE});
}

static void finish(void)
{
	cohort_free(&taught);
	cohort_free(&other);
	leave_scratch();
}

TestSuite(methods, .init = begin, .fini = finish);

/* Each day is scored as the agent would: written last, with no later row and no word of failure. */
static void assert_causal(struct failure_model *model, struct failure_model *stored,
			  const struct series *drive)
{
	static struct series_writer writer;
	float whole[FLEET_DAYS], alone;

	cr_assert_eq(failure_model_score(model, drive, 0, whole), 0);
	series_restart(&writer, drive->width);
	for (size_t row = 0; row < drive->rows; row++) {
		double values[FLEET_COLUMNS];

		if (!drive->dates[row].reported)
			continue;
		for (size_t c = 0; c < FLEET_COLUMNS; c++)
			values[c] = series_cell(drive, (ptrdiff_t)row, c)->value;
		series_forget(&writer);
		cr_assert_eq(series_append(&writer, drive->dates[row].day, values), 0);
		cr_assert_eq(
			failure_model_score(stored, &writer.series, writer.series.rows - 1, &alone),
			0);
		cr_assert_eq(alone, whole[row], "%s, row %zu", model->parts[0].method->name, row);
	}
}

/* A damaged file may be refused before its checksum is looked at, but must never be followed
 * astray. */
static void assert_damage_is_refused(const char *path)
{
	struct random random = {1};
	struct error err;
	size_t size;
	char *bytes = read_file(path, &size);
	uint64_t header;

	memcpy(&header, bytes, sizeof(header));
	for (size_t round = 0; round < 40; round++) {
		char *at = bytes + size - 1 - random_below(&random, size - header - sizeof(header));

		*at ^= 0x40;
		write_file("damaged", bytes, size);
		assert_fails(!failure_model_load("damaged", &err), "damaged: ");
		*at ^= 0x40;
	}
	free(bytes);
}

static void check_method(const struct method *method)
{
	struct failure_model *model =
		trained_model(&taught, method, (struct method_options)METHOD_DEFAULTS);
	struct error err;
	double detected = detected_by_model(model, &other);

	/* The media error counters say nothing of spare. */
	cr_assert(method->by_media_counters ? detected < 0.2 : detected >= 0.9, "%s caught %g",
		  method->name, detected);
	assert_ok(failure_model_save(model, "model", &err));
	struct failure_model *stored = failure_model_load("model", &err);
	cr_assert_not_null(stored, "%s", err.text);
	for (size_t i = 0; i < 12; i++)
		assert_causal(model, stored, &other.drives[i]);
	assert_damage_is_refused("model");
	failure_model_free(stored);
	failure_model_free(model);
}

Test(methods, each_learns_is_stored_whole_and_never_looks_ahead)
{
	for (size_t i = 0; i < METHOD_COUNT; i++)
		check_method(methods[i]);
}

/* One learner, where a model has four. */
static void assert_learns(const struct method *method, struct method_options options,
			  const char *what)
{
	struct error err;
	void *learner = method_learn(method, &taught, &options, &err);
	struct failure_model model = {
		DRIVE_NVME,
		.columns = taught.columns,
		.key_column_count = 1,
		.needs = 1,
		.part_count = 1,
		.parts = {{method, {learner, learner, learner, learner}, {1, 0}}},
		.calibration = {1, 0}};

	cr_assert_not_null(learner, "%s: %s", what, err.text);
	double detected = detected_by_model(&model, &other);
	cr_assert_geq(detected, 0.8, "%s caught %g", what, detected);
	method_free(method, learner);
}

Test(methods, siadfp_learns_without_any_one_of_its_parts)
{
	struct method_options options = METHOD_DEFAULTS;

	for (size_t part = 0; part < SIADFP_PARTS; part++) {
		options.siadfp_without = 1U << part;
		assert_learns(&method_siadfp, options, siadfp_part_names[part]);
	}
}

Test(methods, early_bird_learns_on_each_backbone_and_with_each_loss)
{
	struct method_options options = METHOD_DEFAULTS;

	for (size_t i = 0; i < EARLY_BACKBONES; i++) {
		options.backbone = (enum early_backbone)i;
		options.loss = (enum early_loss)(i % EARLY_LOSSES);
		assert_learns(&method_earlybird, options, early_backbone_names[i]);
	}
}

Test(methods, siadfp_selects_what_shifts_and_samples_as_the_paper_says)
{
	struct method_options options = METHOD_DEFAULTS;
	struct window_net net = {0};
	struct siadfp_windows windows;
	size_t failing = 0;

	siadfp_select(&net, &taught, &options);
	cr_assert(net.count == 2 && net.tracks[0].column == FLEET_SPARE &&
		  net.tracks[1].column == FLEET_SPARE);
	cr_assert_eq(siadfp_sample(&windows, &net, &taught, &options), 0);
	for (size_t i = 0; i < windows.count; i++)
		failing += windows.items[i].drive->failed;
	cr_assert_float_eq((double)failing, 20 * SIADFP_LEAD_DAYS, 10);
	cr_assert_float_eq((double)(windows.count - failing), 80 * FLEET_DAYS / 4.0, 80);
	free(windows.items);
}

Test(methods, asldp_learns_on_from_new_days_and_not_twice_from_the_same)
{
	struct method_options options = METHOD_DEFAULTS;
	struct cohort few, more;
	struct error err;

	made_up_fleet(&few, (struct fleet_plan){3, 30, FLEET_SPARE});
	made_up_fleet(&more, (struct fleet_plan){4, 200, FLEET_SPARE});
	struct failure_model *model = trained_model(&few, &method_asldp, options);
	cr_assert_lt(detected_by_model(model, &other), 0.5, "six failures should be too few");
	for (size_t i = 0; i < 2; i++) {
		assert_ok(failure_model_continue(model, &more, &options, &err));
		assert_ok(failure_model_save(model, "model", &err));
		cr_assert_eq(model->failed, 6 + 40);
		failure_model_free(model);
		model = failure_model_load("model", &err);
	}
	cr_assert_geq(detected_by_model(model, &other), 0.9);

	failure_model_free(model);
	cohort_free(&few);
	cohort_free(&more);
}

Test(methods, auto_keeps_growth_unless_another_method_clearly_beats_it)
{
	struct method_options options = METHOD_DEFAULTS;
	struct cross_validation validation;
	struct error err;
	unsigned parts;

	for (size_t round = 0; round < 2; round++) {
		assert_ok(cross_validation_begin(&validation, &taught, &err));
		assert_ok(cross_validation_run(&validation, &method_rule, &options, &err));
		assert_ok(cross_validation_run(&validation, &method_growth, &options, &err));
		assert_ok(cross_validation_run(&validation, &method_boosted, &options, &err));
		free(cross_validation_choose(&validation, &parts));
		cr_assert_str_eq(failure_model_name(validation.model, parts).text,
				 round ? "growth" : "boosted");
		cross_validation_free(&validation);
		cohort_free(&taught);
		made_up_fleet(&taught, (struct fleet_plan){5, 100, FLEET_ERRORS});
	}
}
