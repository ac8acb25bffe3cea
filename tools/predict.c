#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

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
	"0 to 1 that a slow run starts there; and slow, the verdict after the false-positive\n"
	"filter. A row depends only on what had happened the delay before that I/O was issued.",
	2,
	2,
	"a MODEL and a TRACE",
};

struct job {
	struct trace trace;
	struct forecaster *forecaster;
	struct progress progress;
	bool show_progress;
};

static void print_row(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct job *job = context;
	struct forecast forecast = forecaster_ask(job->forecaster, window, now_ns);
	/* A stored rule's ratio is brought to the same range, with its cut at one half. */
	double score = forecaster_model(job->forecaster)->net
			       ? nn_sigmoid(forecast.score)
			       : forecast.score / (1.0 + forecast.score);

	printf("%" PRId64 ",%.9g,%d\n", job->trace.ios[index].issue_ns, score,
	       forecast.verdict == VERDICT_SLOW);
	if (job->show_progress && index % PROGRESS_EVERY == 0)
		progress_show(&job->progress, "predicting: %zu%%", 100 * index / job->trace.count);
}

static int predict(const char *model_path, const char *trace_path, int64_t delay_ns,
		   struct error *err)
{
	struct latency_model *model = latency_model_load(model_path, err);
	struct job job = {.show_progress = !isatty(STDOUT_FILENO)};

	if (!model)
		return -1;
	job.forecaster = forecaster_new(model, err);
	int result = job.forecaster ? command_load_trace(&job.trace, trace_path, err) : -1;
	if (result == 0) {
		puts("issue_ns,score,slow");
		job.progress = progress_begin();
		result = replay_each(job.trace, 0, delay_ns < 0 ? model->task.delay_ns : delay_ns,
				     print_row, &job, err);
		progress_end(&job.progress);
	}
	trace_free(&job.trace);
	forecaster_free(job.forecaster);
	latency_model_free(model);
	return result;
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
