#include <string.h>

#include "tools/smart/smart.h"

static const struct usage_text usage = {
	"blkcast smart eval",
	"DATA... [--model MODEL] [--json] [OPTION...]",
	"Cross-validates each method beside the rule, by family if there are enough, or else by drive.\n"
	"With --model, it scores that model on drives that it should not have seen. A failure is caught\n"
	"by an alarm 1 to 30 days before it, and a drive that never failed is a false alarm if it has an\n"
	"alarm on any day.",
	1,
	OPTIONS_NO_LIMIT,
	"some DATA",
};

static int cross_validate(struct method_comparison *comparison, struct cohort *cohort,
			  char *const *data, const struct learning *learning, struct error *err)
{
	struct cross_validation validation = {0};
	bool failed =
		smart_load_cohort(cohort, data, learning->kind, NULL, err) < 0 ||
		learning_make_folds(cohort, learning, err) < 0 ||
		cross_validation_begin(&validation, cohort, err) < 0 ||
		(learning->method && learning->method != &method_rule &&
		 cross_validation_run(&validation, &method_rule, &learning->options, err) < 0) ||
		learning_try(&validation, learning->method, &learning->options, err) < 0 ||
		comparison_of_methods(comparison, &validation, err) < 0;

	cross_validation_free(&validation);
	return failed ? -1 : 0;
}

static int test(struct method_comparison *comparison, struct cohort *cohort, char *const *data,
		const char *path, struct error *err)
{
	struct failure_model *model = strcmp(path, "default") == 0 ? failure_model_default(err)
								   : failure_model_load(path, err);

	if (!model)
		return -1;
	struct columns columns = failure_model_test_columns(model);
	int result = smart_load_cohort(cohort, data, model->kind, &columns, err);
	if (result == 0 && (cohort->failed == 0 || cohort->failed == cohort->count))
		result = fail(err, "a score needs both drives that failed and drives that did not");
	if (result == 0)
		result = failure_model_check_cohort(model, cohort, err);
	if (result == 0)
		result = comparison_of_model(comparison, model, cohort, err);
	failure_model_free(model);
	return result;
}

int smart_eval(int argc, char **argv)
{
	struct learning_options given = {.seed = 1};
	const char *model_path = NULL;
	bool as_json = false;
	const struct option_row table[] = {
		{"model", "MODEL", "a file from `smart train`, or default", OPTION_TEXT,
		 &model_path},
		{"json", NULL, "print the figures as JSON", OPTION_FLAG, &as_json},
		LEARNING_OPTION_ROWS(given),
		{0},
	};
	struct cohort cohort = {0};
	struct learning learning;
	struct method_comparison comparison;
	struct text_list data;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &data);

	if (status == OPTIONS_PARSED)
		status = learning_resolve(&usage, &given, &learning);
	if (status != OPTIONS_PARSED)
		return status;
	if (model_path && (given.method || given.kind || given.by_drive))
		return options_complain(
			&usage,
			"--model cannot be used with options for training, because the model sets them");
	int result = model_path ? test(&comparison, &cohort, data.all, model_path, &err)
				: cross_validate(&comparison, &cohort, data.all, &learning, &err);
	if (result == 0 && as_json) {
		json_object *all = comparison_json(&comparison);

		json_put_count(all, "failed", cohort.failed);
		json_put_count(all, "healthy", cohort.count - cohort.failed);
		puts(json_object_to_json_string_ext(all, JSON_FOR_PEOPLE));
		json_object_put(all);
	} else if (result == 0) {
		comparison_print(&comparison, stdout);
	}
	cohort_free(&cohort);
	return command_exit(result, &err);
}
