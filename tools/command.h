/* The subcommands, and what several of them share. Each returns an exit status. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "base/json.h"
#include "model/latency/label.h"
#include "model/latency/net/model.h"
#include "model/trace/trace.h"
#include "tools/options.h"

int command_run(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stalls(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_events(int argc, char **argv);
int command_check(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_accept(int argc, char **argv);
int command_record(int argc, char **argv);
int command_train(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_eval(int argc, char **argv);
int command_peers(int argc, char **argv);
int command_smart(int argc, char **argv);

struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
};

/* Runs the one that argv[0] names, from a table that ends in a row with no name, or gives help. */
int command_dispatch(const char *program, const char *about, const struct command *table, int argc,
		     char **argv);

/* Logs the message if `result` is negative. */
int command_exit(int result, const struct error *err);

/* The options that say what a model is to learn. Zero and NULL mean that one was not given. */
struct task_options {
	uint64_t history, run_length;
	const char *threshold, *arch;
};

/* clang-format off */
#define TASK_OPTION_ROWS(options) \
	{"threshold", "HOW", "what counts as slow: tangent (the default; by direction\nand size), or for all I/O a percentile (p90) or a time (250us)", OPTION_TEXT, &(options).threshold}, \
	{"history", "R", "recent I/Os that the net sees (default 20)", OPTION_COUNT, &(options).history, MIN_HISTORY, WINDOW_DEPTH}, \
	{"run-length", "K", "slow I/Os in a row that make a run (default 5)", OPTION_COUNT, &(options).run_length, 1, LABEL_MAX_RUN}

#define ARCH_OPTION_ROW(options) \
	{"arch", "NET", "mobilenet (the default); or to compare with, paper, linnos,\nheimdall, light, deep, rnn, cnn, resnet or efficientnet", OPTION_TEXT, &(options).arch}

#define RUN_DIR_OPTION_ROW(run_dir) \
	{"run-dir", "DIR", "the directory of the agent's socket and verdicts (default " DEFAULT_RUN_DIR ")", OPTION_TEXT, &(run_dir)}

#define STALL_LIMIT_OPTION_ROW(limit_ns) \
	{"stall-limit", "TIME", "one I/O that is held this long, and ten times its usual,\nis a stall (default 50ms)", OPTION_DURATION, &(limit_ns), NS_PER_MS, 3600 * NS_PER_S}

#define DELAY_OPTION_ROW(delay_ns, usual) \
	{"delay", "TIME", "how old a verdict is when it is read (default " usual ")", OPTION_DURATION, &(delay_ns), 0, 3600 * NS_PER_S}

#define RING_OPTION_ROW(bytes, usual) \
	{"ring-size", "SIZE", "kernel buffer for each disk, at 64 bytes an I/O (default " usual ")", OPTION_SIZE, &(bytes), 1 << 16, 1 << 30}
/* clang-format on */

/* Returns OPTIONS_PARSED, or EXIT_USAGE after a complaint. A stored model sets them all itself. */
int task_options_resolve(const struct usage_text *usage, const struct task_options *options,
			 bool has_model, struct latency_task *task,
			 struct threshold_method *method);

/* For an option that takes a moment; `text` may be NULL. Returns false after a complaint. */
bool command_take_time(const struct usage_text *usage, const char *option, const char *text,
		       double *time_s);

/* The agent's answer to "status" or "top". */
json_object *command_ask(const char *run_dir, const char *request, struct error *err);

/* Before long work: whether the output can be written, and would not replace its own input. */
int command_check_output(const char *output_path, const char *input_path, struct error *err);

/* The kernel needs a ring's size to be a power of two. */
uint32_t ring_size_round_up(uint64_t bytes);

/* Loads a trace, and warns if it admits to gaps. */
int command_load_trace(struct trace *trace, const char *path, struct error *err);
void command_warn_of_gaps(const char *path, struct trace_summary summary);

/* Fits the threshold and trains the net, showing progress. */
struct latency_model *command_learn(struct trace trace, struct latency_task task,
				    struct threshold_method method, uint64_t seed,
				    struct error *err);

/* The same, but if no net can be trained it returns the rule, and says why in `why_no_net`. */
struct latency_model *command_learn_or_rule(struct trace trace, struct latency_task task,
					    struct threshold_method method, uint64_t seed,
					    struct error *why_no_net, struct error *err);

#endif
