#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/smart/history_db.h"
#include "base/log.h"
#include "base/output.h"
#include "tools/report/sections.h"

#define LEAST_IOS 10

static const struct usage_text usage = {
	"blkcast report",
	"TRACE|--state-dir DIR -o PAGE.html [OPTION...]",
	"Writes one HTML page that needs no other file. For a trace it trains on the first 60%, and\n"
	"shows what the rest's reads would gain from a second such disk, the threshold, and the\n"
	"forecasts beside the rules'. For a state directory it ranks the drives by health and\n"
	"risk, and draws the histories of the worst.\n\n"
	"  sudo blkcast report --state-dir /var/lib/blkcast -o health.html",
	0,
	1,
};

struct job {
	const char *trace_path, *state_dir, *page_path, *model_path;
	struct text_list smart_models;
	struct latency_task task;
	struct threshold_method method;
};

/* A disk with no slow runs is worth a report too. */
static struct latency_model *find_model(const struct job *job, struct latency_report *report,
					struct error *why_not, struct error *err)
{
	struct trace head = {report->trace.ios, report->first};

	if (job->model_path)
		return latency_model_load(job->model_path, err);
	struct latency_model *model =
		command_learn_or_rule(head, job->task, job->method, 1, why_not, err);
	if (model && !model->net)
		report->no_net = why_not->text;
	return model;
}

static int put_trace(FILE *page, const struct job *job, struct error *err)
{
	struct latency_report report = {.method = job->method, .given = job->model_path};
	struct latency_model *model = NULL;
	struct error why_not;

	if (command_load_trace(&report.trace, job->trace_path, err) < 0)
		return -1;
	report.first = trace_head(report.trace, REPORT_TRAIN_SHARE).count;
	if (trace_summarise(report.trace).reads_and_writes < LEAST_IOS)
		error_format(err, "%s: it has under %d reads and writes", job->trace_path,
			     LEAST_IOS);
	else
		report.model = model = find_model(job, &report, &why_not, err);
	int result = model ? report_latency(page, &report, err) : -1;
	latency_model_free(model);
	trace_free(&report.trace);
	return result;
}

static int put_state(FILE *page, const struct job *job, struct error *err)
{
	struct risk_models models;
	int result = risk_models_load(&models, job->smart_models.items, err);

	if (result == 0)
		result = report_state(page, job->state_dir, &models, err);
	risk_models_free(&models);
	return result;
}

static int save(const char *path, const char *text, size_t size, struct error *err)
{
	struct output *out = output_open(path, OUTPUT_PLAIN, err);

	if (out && output_write(out, text, size, err) == 0)
		return output_commit(out, err);
	output_discard(out);
	return -1;
}

static int check_page_path(const struct job *job, struct error *err)
{
	char history[PATH_MAX];
	const char *inputs[] = {job->trace_path, job->model_path, job->state_dir ? history : NULL};

	if (job->state_dir)
		snprintf(history, sizeof(history), "%s/" STATE_SUBDIR "/" HISTORY_DB_NAME,
			 job->state_dir);
	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		if (inputs[i] && command_check_output(job->page_path, inputs[i], err) < 0)
			return -1;
	for (size_t i = 0; job->smart_models.items[i]; i++)
		if (command_check_output(job->page_path, job->smart_models.items[i], err) < 0)
			return -1;
	return fnmatch("*.safetensors", job->page_path, 0) == 0
		       ? fail(err,
			      "%s: that looks like a model's file name; give -o a name that ends in .html",
			      job->page_path)
		       : 0;
}

static int make_report(const struct job *job, struct error *err)
{
	char *text = NULL;
	size_t size;

	if (check_page_path(job, err) < 0)
		return -1;
	FILE *page = open_memstream(&text, &size);
	if (!page)
		return fail_no_memory(err);
	page_begin(page, job->trace_path ? basename(job->trace_path) : "drive health");
	int result = job->trace_path ? put_trace(page, job, err) : 0;
	if (result == 0 && job->state_dir)
		result = put_state(page, job, err);
	page_end(page);
	if (fclose(page) != 0 && result == 0)
		result = fail_no_memory(err);
	if (result == 0 && (result = save(job->page_path, text, size, err)) == 0)
		log_line("wrote %s", job->page_path);
	free(text);
	return result;
}

int command_report(int argc, char **argv)
{
	struct job job = {.task = LATENCY_TASK_DEFAULTS};
	struct task_options task = {0};
	const struct option_row table[] = {
		{"output", "PAGE", "the file to write", OPTION_TEXT, &job.page_path, .letter = 'o'},
		{"state-dir", "DIR", "report on the drives in this state directory", OPTION_TEXT,
		 &job.state_dir},
		{"smart-model", "MODEL",
		 "a failure model from `smart train`, for its kind of drive", OPTION_LIST,
		 &job.smart_models},
		{"model", "MODEL", "show this latency model instead of training one", OPTION_TEXT,
		 &job.model_path},
		TASK_OPTION_ROWS(task),
		{0},
	};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status == OPTIONS_PARSED)
		status =
			task_options_resolve(&usage, &task, job.model_path, &job.task, &job.method);
	if (status != OPTIONS_PARSED)
		return status;
	job.trace_path = operands.items[0];
	if (!job.page_path || (!job.trace_path && !job.state_dir))
		return options_complain(&usage, "expected %s",
					job.page_path ? "a TRACE or --state-dir" : "-o PAGE.html");
	return command_exit(make_report(&job, &err), &err);
}
