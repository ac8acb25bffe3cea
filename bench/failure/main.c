/* `bench/run failure`: every method beside the rule, and then each paper's own experiment. */
#include <stdlib.h>

#include "base/log.h"
#include "base/units.h"
#include "bench/failure/experiments.h"

static const struct usage_text usage = {
	"bench/run failure",
	"DATA... [--test DATA] [--no-papers]",
	"Cross-validates every failure method by drive, and repeats each paper's experiment.",
	1,
	OPTIONS_MAX_LIST,
	"some DATA",
};

static void show(const struct method_comparison *comparison, const char *key, json_object *results)
{
	comparison_print(comparison, stdout);
	json_object_object_add(results, key, comparison_json(comparison));
}

/* Each part alone, as the model that `--method` would give, and then auto's. */
static int test(struct cross_validation *validation, char *const *data, json_object *results,
		struct error *err)
{
	struct columns columns = failure_model_test_columns(validation->model);
	struct method_comparison comparison = {0}, one;
	struct cohort cohort;
	unsigned parts = 0;
	int result = smart_load_cohort(&cohort, data, validation->cohort->kind, &columns, err);

	for (size_t i = 0; result == 0 && i < validation->model->part_count; i++) {
		struct failure_model alone = *validation->model;

		alone.parts[0] = alone.parts[i];
		alone.part_count = 1;
		alone.calibration = (struct calibration){1, 0};
		result = comparison_of_model(&one, &alone, &cohort, err);
		comparison.rows[comparison.count++] =
			(struct comparison_row){alone.parts[0].method->name, one.rows[1].report};
	}
	free(cross_validation_choose(validation, &parts));
	struct failure_model *model =
		result == 0 ? cross_validation_finish(validation, parts, 0, err) : NULL;
	result = model ? comparison_of_model(&one, model, &cohort, err) : -1;
	if (result == 0) {
		comparison.rows[comparison.count++] =
			(struct comparison_row){"auto", one.rows[1].report};
		comparison.chosen = one.chosen;
		comparison.has_alarm = true;
		comparison.alarm = one.alarm;
		printf("\n== On other drives: %zu, of which %zu failed\n", cohort.count,
		       cohort.failed);
		show(&comparison, "test", results);
	}
	failure_model_free(model);
	cohort_free(&cohort);
	return result;
}

static int compare(const struct cohort *cohort, char *const *test_data, json_object *results,
		   struct error *err)
{
	struct method_options options = METHOD_DEFAULTS;
	struct method_comparison comparison;
	struct cross_validation validation;
	bool failed = cross_validation_begin(&validation, cohort, err) < 0 ||
		      learning_try(&validation, NULL, &options, err) < 0 ||
		      learning_try(&validation, &method_forest, &options, err) < 0 ||
		      comparison_of_methods(&comparison, &validation, err) < 0;

	if (!failed) {
		printf("== Cross-validated by drive: %zu, of which %zu failed\n", cohort->count,
		       cohort->failed);
		show(&comparison, "cross_validated", results);
		failed = *test_data && test(&validation, test_data, results, err) < 0;
	}
	cross_validation_free(&validation);
	return failed ? -1 : 0;
}

static int repeat_papers(const struct cohort *cohort, json_object *results, struct error *err)
{
	static const struct {
		const char *key, *title;
		int (*run)(const struct cohort *cohort, json_object *results, struct error *err);
	} papers[] = {
		{"siadfp", "SiaDFP, on windows with the classes near balance", experiment_siadfp},
		{"asldp", "ASLDP, in time order", experiment_asldp},
		{"earlybird", "Early Bird, split by drive", experiment_earlybird},
	};

	for (size_t i = 0; i < COUNT_OF(papers); i++) {
		json_object *own = json_object_new_object();

		json_object_object_add(results, papers[i].key, own);
		printf("\n== %s\n", papers[i].title);
		fflush(stdout);
		if (papers[i].run(cohort, own, err) < 0)
			return -1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct text_list data, test_data = {.count = 0};
	bool no_papers = false;
	const struct option_row table[] = {
		{"test", "DATA", "other drives, to score the trained models on", OPTION_LIST,
		 &test_data},
		{"no-papers", NULL,
		 "leave out the papers' experiments, which take most of the time", OPTION_FLAG,
		 &no_papers},
		{0},
	};
	struct cohort cohort;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &data);

	if (status != OPTIONS_PARSED)
		return status;
	json_object *results = json_object_new_object();
	bool failed = smart_load_cohort(&cohort, data.items, DRIVE_UNKNOWN, NULL, &err) < 0 ||
		      compare(&cohort, test_data.items, results, &err) < 0 ||
		      (!no_papers && repeat_papers(&cohort, results, &err) < 0);
	if (failed)
		log_line("%s", err.text);
	else
		puts(json_object_to_json_string_ext(results, JSON_C_TO_STRING_PLAIN));
	json_object_put(results);
	cohort_free(&cohort);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
