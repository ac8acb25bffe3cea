#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "model/latency/net/estimator.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"
#include "model/nn/loss.h"
#include "tools/command.h"
#include "tools/progress.h"

#define PROGRESS_EVERY 4096

static const struct usage_text usage = {
	"blkcast predict",
	"MODEL TRACE [--delay TIME]",
	"Prints CSV with a row for each read or write: issue_ns; score, the net's estimate from\n"
	"0 to 1 that a slow run starts there; slow, the verdict after the false-positive filter;\n"
	"and slowdown, the expected latency as a multiple of the usual for that direction and size.\n\n"
	"score and slow depend only on what had happened the delay before the I/O was issued.\n"
	"slowdown is what a reader would have worked out: the agent's part is as old as the delay,\n"
	"and the disk's counters are 1 us old.",
	2,
	2,
	"a MODEL and a TRACE",
};

struct job {
	struct trace trace;
	struct forecaster *forecaster;
	struct estimator *estimator;
	int64_t delay_ns;
	struct error *err;
	bool failed;
	struct progress progress;
	bool show_progress;
};

static void print_row(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct job *job = context;
	const struct latency_model *model = forecaster_model(job->forecaster);
	struct forecast forecast = forecaster_ask(job->forecaster, window, now_ns);
	struct io_estimate estimate;
	/* A stored rule's ratio is brought to the same range, with its cut at one half. */
	double score = model->net && !model->verdict_by_rule
			       ? nn_sigmoid(forecast.score)
			       : forecast.score / (1.0 + forecast.score);

	job->failed = job->failed ||
		      estimator_ask(job->estimator, index, job->delay_ns, &estimate, job->err) < 0;
	if (job->failed)
		return;
	printf("%" PRId64 ",%.9g,%d,%.7g\n", job->trace.ios[index].issue_ns, score,
	       forecast.verdict == VERDICT_SLOW, estimate.expected_ns / estimate.usual_ns);
	if (job->show_progress && index % PROGRESS_EVERY == 0)
		progress_show(&job->progress, "predicting: %zu%%", 100 * index / job->trace.count);
}

static int predict(const char *model_path, const char *trace_path, int64_t delay_ns,
		   struct error *err)
{
	struct latency_model *model = latency_model_load(model_path, err);
	struct job job = {.err = err, .show_progress = !isatty(STDOUT_FILENO)};

	if (!model)
		return -1;
	job.forecaster = forecaster_new(model, err);
	int result = job.forecaster ? command_load_trace(&job.trace, trace_path, err) : -1;
	if (result == 0 && !(job.estimator = estimator_new(model, job.trace, err)))
		result = -1;
	if (result == 0) {
		puts("issue_ns,score,slow,slowdown");
		job.delay_ns = delay_ns < 0 ? model->task.delay_ns : delay_ns;
		job.progress = progress_begin();
		result = replay_each(job.trace, 0, job.delay_ns, print_row, &job, err);
		progress_end(&job.progress);
	}
	estimator_free(job.estimator);
	trace_free(&job.trace);
	forecaster_free(job.forecaster);
	latency_model_free(model);
	return job.failed ? -1 : result;
}

int command_predict(int argc, char **argv)
{
	int64_t delay_ns = -1;
	const struct option_row table[] = {DELAY_OPTION_ROW(delay_ns, "as in training"), {0}};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	return command_exit(predict(operands.items[0], operands.items[1], delay_ns, &err), &err);
}
