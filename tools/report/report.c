#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/smart/history_db.h"
#include "agent/stall/logbook_db.h"
#include "base/log.h"
#include "base/output.h"
#include "tools/report/sections.h"

#define LEAST_IOS 10
#define USUAL_SINCE_NS (NS_PER_S * 86400 * 7)

static const struct usage_text usage = {
	"blkcast report",
	"TRACE|--state-dir DIR -o PAGE.html [OPTION...]",
	"Writes one HTML page that needs no other file. For a trace it lists the stalls, and draws\n"
	"the latencies and each process's load over time. It then trains on the first 60%, and shows\n"
	"the forecasts for the rest, and what its reads would gain from a second such disk. For a\n"
	"state directory it shows what needs attention, each disk's stalls and events, and the\n"
	"drives' health. A page that can name processes is readable by you alone.\n\n"
	"  sudo blkcast report --state-dir /var/lib/blkcast -o host.html",
	0,
	1,
};

struct job {
	const char *trace_path, *state_dir, *page_path, *model_path;
	int64_t since_ns;
	struct text_list smart_models;
	struct latency_task task;
	struct threshold_method method;
};

/* A disk with no slow runs is worth a report too. */
static struct latency_model *find_model(const struct job *job, struct latency_report *report,
					struct error *why_not, struct error *err)
{
	struct trace head = {report->timeline.trace.ios, report->first};

	if (job->model_path)
		return latency_model_load(job->model_path, err);
	struct latency_model *model =
		command_learn_or_rule(head, job->task, job->method, 1, why_not, err);
	if (model && !model->net)
		report->no_net = why_not->text;
	return model;
}

static bool can_be_forecast(struct trace trace, size_t first)
{
	for (size_t i = 0; i < first; i++)
		if (io_moves_data(&trace.ios[i]) && trace.ios[i].outcome == IO_OK)
			return first < trace.count &&
			       trace_summarise(trace).reads_and_writes >= LEAST_IOS;
	return false;
}

static int put_forecasts(FILE *page, const struct job *job, struct timeline timeline,
			 struct error *err)
{
	struct latency_report report = {timeline,
					trace_head(timeline.trace, REPORT_TRAIN_SHARE).count,
					job->method, .given = job->model_path};
	struct error why_not;

	if (!can_be_forecast(timeline.trace, report.first)) {
		page_element(
			page, "p",
			"There are no forecasts, as the trace has too few completed reads and writes.");
		return 0;
	}
	struct latency_model *model = find_model(job, &report, &why_not, err);
	report.model = model;
	int result = model ? report_latency(page, &report, err) : -1;
	latency_model_free(model);
	return result;
}

static int put_trace(FILE *page, const struct job *job, bool *names_processes, struct error *err)
{
	struct trace trace;

	if (command_load_trace(&trace, job->trace_path, err) < 0)
		return -1;
	for (size_t i = 0; i < trace.count && !*names_processes; i++)
		*names_processes = trace.ios[i].owner;
	struct timeline timeline = timeline_of(trace);
	bool kept;
	int result = report_trace(page, timeline, job->trace_path, &kept, err);
	if (result == 0 && kept && !job->model_path)
		page_element(
			page, "p",
			"There are no forecasts, as the seconds around a stall are no fair sample of the disk.");
	else if (result == 0)
		result = put_forecasts(page, job, timeline, err);
	trace_free(&trace);
	return result;
}

static int put_state(FILE *page, const struct job *job, struct error *err)
{
	struct risk_models models;
	int result = risk_models_load(&models, job->smart_models.items, err);

	if (result == 0)
		result = report_state(
			page, &(struct state_report){job->state_dir, job->since_ns, &models}, err);
	risk_models_free(&models);
	return result;
}

/* Who does what on a host is not for all its users. After sudo, the user's browser must open it. */
static struct output *open_private(const char *path, struct error *err)
{
	const char *sudo_user = getenv("SUDO_UID");
	mode_t usual = umask(S_IRWXG | S_IRWXO);
	struct output *out = output_open(path, OUTPUT_PLAIN, err);
	uint64_t user;

	umask(usual);
	if (out && geteuid() == 0 && sudo_user && parse_count(sudo_user, UINT32_MAX - 1, &user) &&
	    !output_give(out, (uint32_t)user))
		log_line("%s: only root can read it, as its owner cannot be changed: %s", path,
			 strerror(errno));
	return out;
}

static int save(const char *path, bool private, const char *text, size_t size, struct error *err)
{
	struct output *out =
		private ? open_private(path, err) : output_open(path, OUTPUT_PLAIN, err);

	if (out && output_write(out, text, size, err) == 0)
		return output_commit(out, err);
	output_discard(out);
	return -1;
}

static int check_page_path(const struct job *job, struct error *err)
{
	char history[PATH_MAX], stalls[PATH_MAX];
	const char *inputs[] = {job->trace_path, job->model_path, job->state_dir ? history : NULL,
				job->state_dir ? stalls : NULL};

	if (job->state_dir) {
		snprintf(stalls, sizeof(stalls), "%s/" STALLS_SUBDIR "/" LOGBOOK_DB_NAME,
			 job->state_dir);
		snprintf(history, sizeof(history), "%s/" STATE_SUBDIR "/" HISTORY_DB_NAME,
			 job->state_dir);
	}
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
	bool names_processes = job->state_dir;
	char *text = NULL;
	size_t size;

	if (check_page_path(job, err) < 0)
		return -1;
	FILE *page = open_memstream(&text, &size);
	if (!page)
		return fail_no_memory(err);
	page_begin(page, job->trace_path ? basename(job->trace_path) : "disks and drives");
	int result = job->trace_path ? put_trace(page, job, &names_processes, err) : 0;
	if (result == 0 && job->state_dir)
		result = put_state(page, job, err);
	page_end(page);
	if (fclose(page) != 0 && result == 0)
		result = fail_no_memory(err);
	if (result == 0 && (result = save(job->page_path, names_processes, text, size, err)) == 0)
		log_line("wrote %s", job->page_path);
	free(text);
	return result;
}

int command_report(int argc, char **argv)
{
	struct job job = {.since_ns = USUAL_SINCE_NS, .task = LATENCY_TASK_DEFAULTS};
	struct task_options task = {0};
	const struct option_row table[] = {
		{"output", "PAGE", "the file to write", OPTION_TEXT, &job.page_path, .letter = 'o'},
		{"state-dir", "DIR", "report on the disks and drives in this state directory",
		 OPTION_TEXT, &job.state_dir},
		{"since", "TIME", "how far back its stalls and events go (default 7d)",
		 OPTION_DURATION, &job.since_ns, NS_PER_S},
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
