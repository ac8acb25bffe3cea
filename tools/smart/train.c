#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "model/nn/loss.h"
#include "tools/smart/smart.h"

static const struct usage_text usage = {
	"blkcast smart train",
	"DATA... -o MODEL [OPTION...]",
	"Trains a failure model for one kind of drive, on any columns, for `smart predict` or\n"
	"`run --smart-model`. DATA is what `smart import` takes, such as a fleet's exports, with\n"
	"failures marked. auto, which made the built-in model, tries each method. It keeps the growth\n"
	"method unless another, or a blend, is clearly better on families or drives it has not seen.\n\n"
	"  blkcast smart train exports/ -o fleet.safetensors",
	1,
	OPTIONS_NO_LIMIT,
	"some DATA",
};

struct job {
	struct text_list data;
	const char *model_path, *from, *papers;
	uint64_t healthy_per_failed;
	struct learning learning;
};

struct paper_path {
	char text[PATH_MAX];
};

static struct paper_path paper_path(const struct job *job, const struct method *method)
{
	struct paper_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s.safetensors", job->papers, method->name);
	return path;
}

static int save(const struct failure_model *model, const char *path, struct error *err)
{
	if (failure_model_save(model, path, err) < 0)
		return -1;
	log_line("wrote %s: %s, with its alarm at a risk of %.2g; `smart eval` measures it", path,
		 failure_model_name(model, ~0U).text, nn_sigmoid(model->alarm_odds));
	return 0;
}

static int save_papers(const struct job *job, const struct cross_validation *validation,
		       struct error *err)
{
	struct failure_model model;

	for (size_t paper = 0; job->papers && paper < METHOD_PAPERS; paper++)
		for (size_t i = 0; i < validation->model->part_count; i++)
			if (validation->model->parts[i].method == method_papers[paper] &&
			    (cross_validation_lend(validation, 1U << i,
						   (double)job->healthy_per_failed, &model,
						   err) < 0 ||
			     save(&model, paper_path(job, method_papers[paper]).text, err) < 0))
				return -1;
	return 0;
}

static int check_outputs(const struct job *job, struct error *err)
{
	if (job->papers && access(job->papers, W_OK | X_OK) < 0)
		return fail(err, "%s: %m; --papers takes a folder to write in", job->papers);
	for (char *const *path = job->data.all; *path; path++) {
		if (command_check_output(job->model_path, *path, err) < 0)
			return -1;
		for (size_t paper = 0; job->papers && paper < METHOD_PAPERS; paper++)
			if (command_check_output(paper_path(job, method_papers[paper]).text, *path,
						 err) < 0)
				return -1;
	}
	return 0;
}

static struct failure_model *learn(const struct job *job, struct cohort *cohort, struct error *err)
{
	struct failure_model *model = NULL;
	struct cross_validation validation = {0};
	unsigned parts = 0;

	if (learning_make_folds(cohort, &job->learning, err) == 0 &&
	    cross_validation_begin(&validation, cohort, err) == 0 &&
	    learning_try(&validation, job->learning.method, &job->learning.options, err) == 0 &&
	    save_papers(job, &validation, err) == 0) {
		free(cross_validation_choose(&validation, &parts));
		if (parts)
			model = cross_validation_finish(&validation, parts,
							(double)job->healthy_per_failed, err);
		else
			(void)fail_no_memory(err);
	}
	cross_validation_free(&validation);
	return model;
}

static int learn_on(const struct job *job, struct failure_model *model, struct cohort *cohort,
		    struct error *err)
{
	if (model->part_count != 1 || model->parts[0].method != &method_asldp)
		return fail(
			err,
			"%s: it is %s, and only a model made with --method asldp can be trained further",
			job->from, failure_model_name(model, ~0U).text);
	if (smart_load_cohort(cohort, job->data.all, model->kind, &model->columns, err) < 0 ||
	    failure_model_check_cohort(model, cohort, err) < 0)
		return -1;
	return failure_model_continue(model, cohort, &job->learning.options, err);
}

static int train(const struct job *job, struct error *err)
{
	struct failure_model *model = NULL;
	struct cohort cohort = {0};
	int result = -1;

	if (check_outputs(job, err) < 0)
		return -1;
	if (job->from) {
		model = failure_model_load(job->from, err);
		result = model ? learn_on(job, model, &cohort, err) : -1;
	} else if (smart_load_cohort(&cohort, job->data.all, job->learning.kind, NULL, err) == 0) {
		model = learn(job, &cohort, err);
		result = model ? 0 : -1;
	}
	if (result == 0)
		result = save(model, job->model_path, err);
	failure_model_free(model);
	cohort_free(&cohort);
	return result;
}

int smart_train(int argc, char **argv)
{
	struct learning_options given = {.seed = 1};
	struct job job = {0};
	const struct option_row table[] = {
		{"output", "MODEL", "the file to write", OPTION_TEXT, &job.model_path,
		 .letter = 'o'},
		LEARNING_OPTION_ROWS(given),
		{"from", "MODEL", "train this asldp model further, on new data", OPTION_TEXT,
		 &job.from},
		{"papers", "DIR",
		 "with auto, also write siadfp, asldp and earlybird there, each as\na model by itself",
		 OPTION_TEXT, &job.papers},
		{"fleet-ratio", "N",
		 "if the healthy drives are a sample, how many the fleet had\nfor each that failed; it scales the risk",
		 OPTION_COUNT, &job.healthy_per_failed, 1},
		{0},
	};
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &job.data);

	if (status == OPTIONS_PARSED)
		status = learning_resolve(&usage, &given, &job.learning);
	if (status != OPTIONS_PARSED)
		return status;
	if (!job.model_path)
		return options_complain(&usage, "expected -o MODEL");
	if (job.papers && (job.learning.method || job.from))
		return options_complain(&usage, "--papers is for --method auto");
	if (job.from && ((job.learning.method && job.learning.method != &method_asldp) ||
			 given.kind || job.healthy_per_failed))
		return options_complain(
			&usage,
			"--from is for asldp, and keeps the model's kind and scale of risk");
	return command_exit(train(&job, &err), &err);
}
