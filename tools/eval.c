#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "model/latency/train/evaluate.h"
#include "tools/command.h"
#include "tools/second_disk_text.h"

static const struct usage_text usage = {
	"blkcast eval",
	"TRACE [--json] [OPTION...]",
	"Trains on the first 60% of a trace and scores the rest. It first shows how long the reads\n"
	"took, and estimates that for a reader with a second such disk, who steers by the net or\n"
	"the rule, or hedges. There the agent's part of a forecast is at least 750us old.\n\n"
	"It then scores the slow-run verdicts, beside those of the rule that the agent starts on\n"
	"and four simpler ones. AP is average precision. ONSET is average precision when only the\n"
	"first I/O of each run counts, so it measures warning in advance.",
	1,
	1,
	"a TRACE",
};

#define MODEL 0 /* its index in the evaluations */
#define TEXT_COLUMNS 100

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
	struct second_disk second_disk;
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

static json_object *outcome_json(const struct read_outcome *outcome)
{
	if (isnan(outcome->mean_ns))
		return NULL;
	json_object *object = json_object_new_object();

	json_put_figure(object, "mean_ns", outcome->mean_ns);
	json_put_figure(object, "p99_ns", outcome->p99_ns);
	json_put_figure(object, "p999_ns", outcome->p999_ns);
	json_put_figure(object, "moved", outcome->moved);
	json_put_figure(object, "extra", outcome->extra);
	json_put_figure(object, "dodged", outcome->dodged);
	return object;
}

static json_object *second_disk_json(const struct second_disk *estimate)
{
	static const char *const keys[READ_POLICIES] = {
		[READ_AS_RECORDED] = "recorded",
		[READ_BY_NET] = "net",
		[READ_BY_RULE] = "rule",
		[READ_HEDGED] = "hedged",
	};
	json_object *object = json_object_new_object();

	json_put_count(object, "reads", estimate->reads);
	json_put_count(object, "late_reads", estimate->late_reads);
	json_put_flag(object, "too_few_reads", estimate->reads < SECOND_DISK_MIN_READS);
	json_put_count(object, "age_ns", (uint64_t)estimate->age_ns);
	json_put_text(object, "time_from", estimate->has_head ? "net" : "rule");
	for (size_t i = 0; i < READ_POLICIES; i++)
		json_object_object_add(object, keys[i], outcome_json(&estimate->outcomes[i]));
	return object;
}

static void put_slow_runs(json_object *top, const struct job *job)
{
	json_object *rules = json_object_new_array();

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
}

static void print_json(const struct job *job, bool with_slow_runs)
{
	json_object *top = json_object_new_object();

	json_object_object_add(top, "second_disk", second_disk_json(&job->second_disk));
	if (with_slow_runs)
		put_slow_runs(top, job);
	puts(json_object_to_json_string_ext(top, JSON_FOR_PEOPLE));
	json_object_put(top);
}

static void print_wrapped(const char *text)
{
	while (strlen(text) > TEXT_COLUMNS) {
		const char *space = memrchr(text, ' ', TEXT_COLUMNS + 1);

		if (!space)
			break;
		printf("%.*s\n", (int)(space - text), text);
		text = space + 1;
	}
	puts(text);
}

static void print_second_disk(const struct job *job)
{
	struct second_disk_text text;

	second_disk_describe(&text, &job->second_disk, job->model, 1 - job->until);
	print_wrapped(text.lead);
	for (size_t row = 0; row < text.row_count; row++) {
		printf("%s%-19s", row ? "" : "\n", text.rows[row][0].text);
		for (size_t column = 1; column < SECOND_DISK_COLUMNS; column++)
			printf(" %7s", text.rows[row][column].text);
		puts(row + 1 < text.row_count ? "" : "\n");
	}
	for (size_t i = 0; i < text.note_count; i++)
		print_wrapped(text.notes[i]);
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

static void print_slow_runs(const struct job *job)
{
	uint64_t scored = confusion_total(&job->all.results[MODEL].verdicts);

	printf("\nThe last %.0f%% of the trace: %" PRIu64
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

static void print_text(const struct job *job, bool with_slow_runs)
{
	print_second_disk(job);
	if (with_slow_runs)
		print_slow_runs(job);
}

static int score_slow_runs(struct job *job, size_t first, struct error *err)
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
	struct error why_no_net;

	if (command_load_trace(&job->trace, job->trace_path, err) < 0)
		return -1;
	struct trace head = trace_head(job->trace, job->until);
	if (job->delay_ns >= 0)
		job->task.delay_ns = job->delay_ns;
	job->model = job->model_path ? latency_model_load(job->model_path, err)
				     : command_learn_or_rule(head, job->task, job->method,
							     job->seed, &why_no_net, err);
	if (!job->model)
		return job->model_path ? -1 : fail_at(err, "%s", job->trace_path);
	if (job->delay_ns >= 0)
		job->model->task.delay_ns = job->delay_ns;
	if (second_disk_estimate(&job->second_disk, job->model, job->trace, head.count, err) < 0)
		return -1;

	/* With no slow run to learn or score, the rule and hedging still have their figures. */
	int result = job->model_path || job->model->net
			     ? score_slow_runs(job, head.count, err)
			     : fail(err, "%s: %s", job->trace_path, why_no_net.text);
	(job->as_json ? print_json : print_text)(job, result == 0);
	fflush(stdout);
	return result;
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
