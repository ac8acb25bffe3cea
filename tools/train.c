#include "base/log.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast train",
	"TRACE -o MODEL [OPTION...]",
	"Trains a MobileNet to forecast the slow runs in a trace, and writes it as a safetensors\n"
	"file for `predict`, `eval --model` or `run --model`. The same trace and seed give the\n"
	"same model.\n\n"
	"  blkcast train trace.csv.gz -o disk.safetensors --until 0.6",
	1,
	1,
	"a TRACE",
};

struct job {
	const char *trace_path, *model_path;
	double until;
	uint64_t seed;
	struct latency_task task;
	struct threshold_method method;
};

static int train(const struct job *job, struct error *err)
{
	struct trace trace;

	if (command_check_output(job->model_path, job->trace_path, err) < 0 ||
	    command_load_trace(&trace, job->trace_path, err) < 0)
		return -1;
	struct latency_model *model = command_learn(trace_head(trace, job->until), job->task,
						    job->method, job->seed, err);
	int result = model ? latency_model_save(model, job->model_path, err)
			   : fail_at(err, "%s", job->trace_path);
	if (result == 0)
		log_line("wrote %s", job->model_path);
	latency_model_free(model);
	trace_free(&trace);
	return result;
}

int command_train(int argc, char **argv)
{
	struct job job = {.until = 1, .seed = 1, .task = LATENCY_TASK_DEFAULTS};
	struct task_options task = {0};
	const struct option_row table[] = {
		{"output", "MODEL", "the file to write", OPTION_TEXT, &job.model_path,
		 .letter = 'o'},
		{"until", "SHARE", "use only this first share of the I/Os (default 1)",
		 OPTION_SHARE, &job.until},
		TASK_OPTION_ROWS(task),
		ARCH_OPTION_ROW(task),
		DELAY_OPTION_ROW(job.task.delay_ns, "100us"),
		{"seed", "N", "for the first weights and the order of examples (default 1)",
		 OPTION_COUNT, &job.seed},
		{0},
	};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status == OPTIONS_PARSED)
		status = task_options_resolve(&usage, &task, false, &job.task, &job.method);
	if (status != OPTIONS_PARSED)
		return status;
	if (!job.model_path || job.until == 0)
		return options_complain(&usage, "expected %s",
					job.model_path ? "--until above 0" : "-o MODEL");
	job.trace_path = operands.items[0];
	return command_exit(train(&job, &err), &err);
}
