#include <inttypes.h>

#include "base/json.h"
#include "model/latency/train/evaluate.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast eval",
	"TRACE [--json] [OPTION...]",
	"Trains on the first 60% of a trace and scores the rest, beside the rule that the agent\n"
	"starts on and four simpler ones. AP is average precision. ONSET is average precision\n"
	"when only the first I/O of each run counts, so it measures warning in advance.",
	1,
	1,
	"a TRACE",
};

#define MODEL 0 /* its index in the evaluations */

struct job {
	const char *trace_path, *model_path;
	double until;
	uint64_t seed;
	int64_t delay_ns;
	struct latency_task task;
	struct threshold_method method;
	bool as_json;

	struct trace trace;
	struct latency_model *model;
	struct evaluations all;
};

static uint64_t positives(const struct job *job)
{
	return job->all.results[MODEL].verdicts.hits + job->all.results[MODEL].verdicts.misses;
}

static void put_verdicts(json_object *object, const struct confusion *verdicts)
{
	json_put_figure(object, "precision", confusion_precision(verdicts));
	json_put_figure(object, "recall", confusion_recall(verdicts));
	json_put_count(object, "false_positives", verdicts->false_alarms);
}

static void print_json(const struct job *job)
{
	json_object *top = json_object_new_object(), *rules = json_object_new_array();

	json_put_count(top, "threshold_ns", (uint64_t)job->model->threshold.typical_ns);
	json_put_count(top, "delay_ns", (uint64_t)job->model->task.delay_ns);
	json_put_count(top, "scored", confusion_total(&job->all.results[MODEL].verdicts));
	json_put_count(top, "positives", positives(job));
	for (size_t i = 0; i < job->all.count; i++) {
		const struct evaluation *result = &job->all.results[i];
		json_object *row = json_object_new_object();

		json_put_text(row, "name", job->all.names[i]);
		json_put_figure(row, "average_precision", result->average_precision);
		json_put_figure(row, "onset_average_precision", result->onset_precision);
		put_verdicts(row, &result->verdicts);
		if (i != MODEL) {
			json_object_array_add(rules, row);
			continue;
		}
		json_object *unfiltered = json_object_new_object();
		put_verdicts(unfiltered, &result->unfiltered);
		json_object_object_add(row, "without_filter", unfiltered);
		json_object_object_add(top, "model", row);
	}
	json_object_object_add(top, "rules", rules);
	puts(json_object_to_json_string_ext(top, JSON_FOR_PEOPLE));
	json_object_put(top);
}

static void print_row(const char *name, const struct evaluation *result,
		      const struct confusion *verdicts)
{
	char precision[16] = "-";

	if (verdicts->hits + verdicts->false_alarms)
		snprintf(precision, sizeof(precision), "%.3f", confusion_precision(verdicts));
	printf("%-18s %6.3f %6.3f %10s %7.3f %16" PRIu64 "\n", name, result->average_precision,
	       result->onset_precision, precision, confusion_recall(verdicts),
	       verdicts->false_alarms);
}

static void print_table(const struct job *job)
{
	uint64_t scored = confusion_total(&job->all.results[MODEL].verdicts);

	printf("The last %.0f%% of the trace: %" PRIu64
	       " I/Os, of which %.2f%% start a run of %zu slow ones.\n",
	       100 * (1 - job->until), scored, 100 * (double)positives(job) / (double)scored,
	       job->model->task.run_length);
	printf("The commonest kind of I/O counts as slow above %s. Verdicts are %s old when used.\n\n",
	       format_duration(job->model->threshold.typical_ns).text,
	       format_duration(job->model->task.delay_ns).text);
	printf("%-18s %6s %6s %10s %7s %16s\n", "FORECASTER", "AP", "ONSET", "PRECISION", "RECALL",
	       "FALSE POSITIVES");
	for (size_t i = 0; i < job->all.count; i++) {
		print_row(job->all.names[i], &job->all.results[i], &job->all.results[i].verdicts);
		if (i == MODEL)
			print_row("  without filter", &job->all.results[MODEL],
				  &job->all.results[MODEL].unfiltered);
	}
}

static int score_all(struct job *job, size_t first, struct error *err)
{
	if (evaluate_beside_rules(&job->all, job->model, job->trace, first, err) < 0)
		return -1;
	if (positives(job) == 0)
		return fail(
			err,
			"%s: no slow run in the last %.0f%%, so there is nothing to score; use a longer trace or another --threshold",
			job->trace_path, 100 * (1 - job->until));
	return 0;
}

static int evaluate(struct job *job, struct error *err)
{
	if (command_load_trace(&job->trace, job->trace_path, err) < 0)
		return -1;
	struct trace head = trace_head(job->trace, job->until);
	if (job->delay_ns >= 0)
		job->task.delay_ns = job->delay_ns;
	job->model = job->model_path ? latency_model_load(job->model_path, err)
				     : command_learn(head, job->task, job->method, job->seed, err);
	if (!job->model)
		return job->model_path ? -1 : fail_at(err, "%s", job->trace_path);
	if (job->delay_ns >= 0)
		job->model->task.delay_ns = job->delay_ns;
	if (score_all(job, head.count, err) < 0)
		return -1;
	(job->as_json ? print_json : print_table)(job);
	return 0;
}

int command_eval(int argc, char **argv)
{
	struct job job = {.until = 0.6, .seed = 1, .delay_ns = -1, .task = LATENCY_TASK_DEFAULTS};
	struct task_options task = {0};
	const struct option_row table[] = {
		{"json", NULL, "print the figures as JSON", OPTION_FLAG, &job.as_json},
		{"until", "SHARE", "where training ends and scoring begins (default 0.6)",
		 OPTION_SHARE, &job.until},
		{"model", "MODEL",
		 "score this model instead of training one; it must\nnot have been trained on the part that is scored",
		 OPTION_TEXT, &job.model_path},
		TASK_OPTION_ROWS(task),
		ARCH_OPTION_ROW(task),
		DELAY_OPTION_ROW(job.delay_ns, "100us"),
		{"seed", "N", "for training (default 1)", OPTION_COUNT, &job.seed},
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
	if (job.until == 0 || job.until == 1)
		return options_complain(&usage, "expected --until above 0 and below 1");
	job.trace_path = operands.items[0];
	status = command_exit(evaluate(&job, &err), &err);
	latency_model_free(job.model);
	trace_free(&job.trace);
	return status;
}
