#include <stdlib.h>

#include "agent/smart/health_json.h"
#include "base/log.h"
#include "model/failure/health/risk.h"
#include "tools/smart/smart.h"

static const struct usage_text usage = {
	"blkcast smart check",
	"FILE.json... [--json] [--model MODEL]",
	"Says whether each drive is ok, needs a look (warning), is failing, or is unknown, and why.\n"
	"The exit status is 1 only if a file cannot be read.\n\n"
	"  sudo smartctl --json --xall /dev/sda > sda.json; blkcast smart check sda.json",
	1,
	OPTIONS_NO_LIMIT,
	"a FILE",
};

static json_object *describe(const char *path, const struct reading *reading,
			     const struct health *health)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "file", path);
	json_put_text(object, "model", reading->model);
	json_put_text(object, "serial", reading->serial);
	health_put_json(object, health);
	attributes_put_json(object, reading);
	return object;
}

static void print_plainly(char *path, const struct reading *reading, const struct health *health)
{
	log_sanitise(path);
	printf("%s: %s%s%s%s%s\n", path, health_name(health->level), reading->model[0] ? ", " : "",
	       reading->model, reading->serial[0] ? ", serial " : "", reading->serial);
	for (size_t i = 0; i < health->count; i++)
		printf("  %s\n", health->reasons[i]);
	if (health->has_risk)
		printf("  %s\n", risk_summary(health).text);
}

int smart_check(int argc, char **argv)
{
	struct text_list model_paths = {.count = 0};
	bool as_json = false;
	const struct option_row table[] = {
		{"json", NULL, "print an array, with each file's decoded attributes too",
		 OPTION_FLAG, &as_json},
		{"model", "MODEL", "a failure model from `smart train`, for its kind of drive",
		 OPTION_LIST, &model_paths},
		{0},
	};
	struct risk_models models;
	struct smartctl_report report;
	struct text_list files;
	struct health health;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &files);

	if (status != OPTIONS_PARSED)
		return status;
	if (risk_models_load(&models, model_paths.items, &err) < 0) {
		risk_models_free(&models);
		return command_exit(-1, &err);
	}
	json_object *all = json_object_new_array();
	status = EXIT_SUCCESS;
	for (char **path = files.all; *path; path++) {
		if (smartctl_load(*path, &report, &err) < 0) {
			status = command_exit(-1, &err);
			report = (struct smartctl_report){0};
			health = (struct health){.basis = "no data"};
			health_add(&health, HEALTH_UNKNOWN, "the file could not be read");
		} else {
			risk_assess(&health, &models, &report.reading, 1);
			health_explain_no_data(&health, &report);
		}
		if (as_json)
			json_object_array_add(all, describe(*path, &report.reading, &health));
		else
			print_plainly(*path, &report.reading, &health);
	}
	if (as_json)
		puts(json_object_to_json_string_ext(all, JSON_FOR_PEOPLE));
	json_object_put(all);
	risk_models_free(&models);
	return status;
}
