/* `bench/run failure`: every method beside the rule, and then each paper's own experiment. */
#include <stdlib.h>

#include "base/log.h"
#include "base/units.h"
#include "bench/failure/experiments.h"
#include "model/failure/train/families.h"

static const struct usage_text usage = {
	"bench/run failure",
	"DATA... [--test DATA] [--method NAME] [--papers DATA | --no-papers]",
	"Cross-validates every failure method, leaves out each family of drives in turn, and repeats\n"
	"each paper's experiment.",
	1,
	OPTIONS_MAX_LIST,
	"some DATA",
};

static void show(const struct method_comparison *comparison, const char *key, json_object *results)
{
	comparison_print(comparison, stdout);
	json_object_object_add(results, key, comparison_json(comparison));
}

/* Each part alone, as the model that `--method` would give, and then the chosen model. */
static int test(const struct cross_validation *validation, struct failure_model *chosen,
		char *const *data, json_object *results, struct error *err)
{
	struct columns columns = failure_model_test_columns(validation->model);
	struct method_comparison comparison = {0}, one;
	struct failure_model alone;
	struct cohort cohort;
	bool failed = smart_load_cohort(&cohort, data, validation->cohort->kind, &columns, err) < 0;

	for (size_t i = 0; !failed && i < validation->model->part_count; i++) {
		failed = cross_validation_lend(validation, 1U << i, 0, &alone, err) < 0 ||
			 comparison_of_model(&one, &alone, &cohort, err) < 0;
		if (!failed)
			comparison.rows[comparison.count++] = (struct comparison_row){
				alone.parts[0].method->name, one.rows[1].report};
	}
	failed = failed || comparison_of_model(&one, chosen, &cohort, err) < 0;
	if (!failed) {
		comparison.rows[comparison.count++] =
			(struct comparison_row){"auto", one.rows[1].report};
		comparison.chosen = one.chosen;
		comparison.has_alarm = true;
		comparison.alarm = one.alarm;
		printf("\n== On other drives: %zu, of which %zu failed\n", cohort.count,
		       cohort.failed);
		show(&comparison, "test", results);
	}
	cohort_free(&cohort);
	return failed ? -1 : 0;
}

/* The rule, and that method or with NULL all the others. */
static int try_methods(struct cross_validation *validation, const struct method *method,
		       struct error *err)
{
	struct method_options options = METHOD_DEFAULTS;

	if (learning_try(validation, method ? &method_rule : NULL, &options, err) < 0)
		return -1;
	return method == &method_rule
		       ? 0
		       : learning_try(validation, method ? method : &method_forest, &options, err);
}

static int compare(struct cohort *cohort, const struct method *method, char *const *test_data,
		   json_object *results, struct error *err)
{
	struct method_comparison comparison;
	struct cross_validation validation;
	struct failure_model chosen;
	ptrdiff_t families = families_make_folds(cohort);
	unsigned parts = 0;

	if (families < 0)
		return fail_no_memory(err);
	bool failed = cross_validation_begin(&validation, cohort, err) < 0 ||
		      try_methods(&validation, method, err) < 0 ||
		      comparison_of_methods(&comparison, &validation, err) < 0;
	if (!failed) {
		printf("== Cross-validated by %s: %zu drives, of which %zu failed\n",
		       families ? "family" : "drive", cohort->count, cohort->failed);
		show(&comparison, "cross_validated", results);
		free(cross_validation_choose(&validation, &parts));
		failed = (parts ? cross_validation_lend(&validation, parts, 0, &chosen, err)
				: fail_no_memory(err)) < 0;
	}
	if (!failed && families) {
		json_object *own = json_object_new_object();

		json_object_object_add(results, "left_out", own);
		printf("\n== One family left out at a time: %s\n",
		       failure_model_name(&chosen, ~0U).text);
		failed = experiment_families(cohort, &chosen, own, err) < 0;
	}
	failed = failed || (*test_data && test(&validation, &chosen, test_data, results, err) < 0);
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
	struct text_list data, test_data = {.count = 0}, papers_data = {.count = 0};
	const char *method = NULL;
	bool no_papers = false;
	const struct option_row table[] = {
		{"test", "DATA", "other drives, to score the trained models on", OPTION_LIST,
		 &test_data},
		{"method", "NAME", "compare only this method with the rule", OPTION_TEXT, &method},
		{"papers", "DATA", "other drives, for the papers' experiments", OPTION_LIST,
		 &papers_data},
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
	if (method && !method_named(method))
		return options_complain(&usage, "there is no method \"%s\"", method);
	json_object *results = json_object_new_object();
	bool failed = smart_load_cohort(&cohort, data.items, DRIVE_UNKNOWN, NULL, &err) < 0 ||
		      compare(&cohort, method ? method_named(method) : NULL, test_data.items,
			      results, &err) < 0;
	if (!failed && !no_papers && papers_data.count) {
		cohort_free(&cohort);
		failed = smart_load_cohort(&cohort, papers_data.items, DRIVE_UNKNOWN, NULL, &err) <
			 0;
	}
	failed = failed || (!no_papers && repeat_papers(&cohort, results, &err) < 0);
	if (failed)
		log_line("%s", err.text);
	else
		puts(json_object_to_json_string_ext(results, JSON_C_TO_STRING_PLAIN));
	json_object_put(results);
	cohort_free(&cohort);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
