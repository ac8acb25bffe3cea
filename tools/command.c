#include "tools/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/serve/control_client.h"
#include "base/clock.h"
#include "base/date.h"
#include "base/log.h"
#include "base/output.h"
#include "model/latency/train/train.h"
#include "tools/progress.h"

int command_dispatch(const char *program, const char *about, const struct command *table, int argc,
		     char **argv)
{
	bool help = argc > 0 && (strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
				 strcmp(argv[0], "-h") == 0);
	FILE *to = help ? stdout : stderr;

	for (const struct command *command = table; argc > 0 && command->name; command++) {
		if (strcmp(argv[0], command->name) == 0)
			return command->run(argc, argv);
		if (help && argc > 1 && strcmp(argv[1], command->name) == 0)
			return command->run(2, (char *[]){argv[1], "--help", NULL});
	}
	if (argc > 0 && !help) {
		log_line("unknown command \"%s\"; `%s --help` lists them", argv[0], program);
		return EXIT_USAGE;
	}
	fprintf(to, "usage: %s COMMAND [OPTION...]\n\n%s\n\ncommands:\n", program, about);
	for (; table->name; table++)
		fprintf(to, "  %-9s %s\n", table->name, table->summary);
	fprintf(to, "\n`%s COMMAND --help` explains a command.\n", program);
	return help ? EXIT_SUCCESS : EXIT_USAGE;
}

int command_exit(int result, const struct error *err)
{
	if (result >= 0)
		return EXIT_SUCCESS;
	log_line("%s", err->text);
	return EXIT_FAILURE;
}

int task_options_resolve(const struct usage_text *usage, const struct task_options *options,
			 bool has_model, struct latency_task *task, struct threshold_method *method)
{
	if (has_model &&
	    (options->threshold || options->history || options->run_length || options->arch))
		return options_complain(
			usage,
			"--model cannot be used with --arch, --threshold, --history or --run-length, because the model sets them");
	task->arch = options->arch ? arch_named(options->arch) : ARCH_OURS;
	if (task->arch == ARCH_COUNT)
		return options_complain(usage, "there is no net called \"%s\"", options->arch);
	if (options->history)
		task->history = options->history;
	if (options->run_length)
		task->run_length = options->run_length;
	if (!threshold_method_parse(options->threshold ? options->threshold : "tangent", method))
		return options_complain(
			usage,
			"--threshold is \"%s\", expected tangent, a percentile such as p90, or a time such as 250us",
			options->threshold);
	return OPTIONS_PARSED;
}

bool command_take_time(const struct usage_text *usage, const char *option, const char *text,
		       double *time_s)
{
	if (!text || parse_moment(text, (double)clock_ns(CLOCK_REALTIME) / NS_PER_S, time_s))
		return true;
	options_complain(
		usage,
		"--%s is \"%s\", expected a time ago such as 12h, a time of day such as 03:00, or a date such as \"2027-01-31 03:00\"",
		option, text);
	return false;
}

json_object *command_ask(const char *run_dir, const char *request, struct error *err)
{
	FILE *stream = control_request(run_dir, request, true, err);
	char *reply = NULL;
	size_t room = 0;

	if (!stream)
		return NULL;
	json_object *status =
		getdelim(&reply, &room, '\0', stream) > 0 ? json_tokener_parse(reply) : NULL;
	fclose(stream);
	free(reply);
	if (json_object_is_type(json_at(status, "/devices"), json_type_array))
		return status;
	json_object_put(status);
	error_format(err, "the agent in %s did not answer; it may be stopped or stuck", run_dir);
	return NULL;
}

int command_check_output(const char *output_path, const char *input_path, struct error *err)
{
	struct stat output, input;

	if (stat(output_path, &output) == 0 && stat(input_path, &input) == 0 &&
	    output.st_dev == input.st_dev && output.st_ino == input.st_ino)
		return fail(err, "%s: the output would overwrite the input; give -o another name",
			    output_path);
	return output_check(output_path, err);
}

uint32_t ring_size_round_up(uint64_t bytes)
{
	return UINT32_C(1) << (64 - __builtin_clzll(bytes - 1));
}

void command_warn_of_gaps(const char *path, struct trace_summary summary)
{
	if (summary.lost_events)
		log_line(
			"%s: %" PRIu64
			" events were lost while recording (see its lost column); a larger --ring-size helps",
			path, summary.lost_events);
	if (summary.unfinished)
		log_line(
			"%s: %" PRIu64
			" I/Os were still in flight, or their completion was not seen (see its outcome column)",
			path, summary.unfinished);
}

int command_load_trace(struct trace *trace, const char *path, struct error *err)
{
	if (trace_load(trace, path, err) < 0)
		return -1;
	command_warn_of_gaps(path, trace_summarise(*trace));
	return 0;
}

static bool show_training(void *context, double done, double loss)
{
	progress_show(context, "training: %2.0f%%, loss %.4f", 100 * done, loss);
	return true;
}

struct latency_model *command_learn(struct trace trace, struct latency_task task,
				    struct threshold_method method, uint64_t seed,
				    struct error *err)
{
	struct progress progress = progress_begin();
	struct train_options options = {TRAIN_EXAMPLES_OFFLINE, seed, show_training, &progress};
	struct threshold threshold;

	if (threshold_fit(&threshold, method, trace, err) < 0)
		return NULL;
	log_line("learning from %" PRIu64 " I/Os with %s kernels; the slow threshold is %s%s",
		 trace_summarise(trace).reads_and_writes, nn_kernels_best()->name,
		 format_duration(threshold.typical_ns).text,
		 method.kind == THRESHOLD_TANGENT ? " for the commonest kind of I/O" : "");
	struct latency_model *model = latency_model_new(task, &threshold);
	int result = model ? latency_train(model, trace, &options, err) : fail_no_memory(err);
	progress_end(&progress);
	if (result == 0)
		return model;
	latency_model_free(model);
	return NULL;
}

struct latency_model *command_learn_or_rule(struct trace trace, struct latency_task task,
					    struct threshold_method method, uint64_t seed,
					    struct error *why_no_net, struct error *err)
{
	struct latency_model *model = command_learn(trace, task, method, seed, why_no_net);
	struct threshold threshold;

	if (model || threshold_fit(&threshold, method, trace, err) < 0)
		return model;
	model = latency_model_new(task, &threshold);
	if (!model)
		(void)fail_no_memory(err);
	return model;
}
