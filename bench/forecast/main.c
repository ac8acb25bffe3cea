/*
 * For `bench/run forecast`: trains and scores each variant on each trace, and prints a line of JSON
 * for each. Training is on the first 60%, and slow is over its p90 unless a variant says otherwise.
 */
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/parallel.h"
#include "bench/verdict_time.h"
#include "model/latency/label.h"
#include "model/latency/train/evaluate.h"
#include "model/latency/train/train.h"
#include "model/trace/trace.h"
#include "tools/options.h"

#define TRAIN_SHARE 0.6
#define TIMED_IOS 5000
#define TIMED_ROUNDS 5
#define MAX_VARIANTS 32

static const struct usage_text usage = {
	"bench-forecast",
	"GROUP TRACE...",
	"GROUP is nets, ablations, or features for the ablations that need space and threads.",
	2,
	OPTIONS_MAX_LIST,
	"a GROUP and a TRACE",
};

struct variant {
	const char *group, *name, *arch;
	size_t history;
	int64_t delay_ns;
	double degrees;
	bool no_space, no_threads;
};

#define USUAL DEFAULT_HISTORY, DEFAULT_DELAY_NS

static const struct variant others[] = {
	{"ablations", "paper, R = 40", "paper", 40, DEFAULT_DELAY_NS},
	{"ablations", "mobilenet, R = 40", "mobilenet", 40, DEFAULT_DELAY_NS},
	{"ablations", "mobilenet, delay 0", "mobilenet", DEFAULT_HISTORY, 0},
	{"ablations", "mobilenet, delay 1 ms", "mobilenet", DEFAULT_HISTORY, NS_PER_MS},
	{"ablations", "tangent at 30", "mobilenet", USUAL, 30},
	{"ablations", "tangent at 50", "mobilenet", USUAL, 50},
	{"ablations", "tangent at 70", "mobilenet", USUAL, 70},
	{"features", "paper, neither", "paper", USUAL, 0, true, true},
	{"features", "paper, space", "paper", USUAL, 0, false, true},
	{"features", "paper, threads", "paper", USUAL, 0, true, false},
	{"features", "paper, both", "paper", USUAL},
	{"features", "mobilenet, neither", "mobilenet", USUAL, 0, true, true},
	{"features", "mobilenet, both", "mobilenet", USUAL},
};

struct run {
	struct variant variant;
	struct latency_model *model;
	struct evaluation result;
};

struct bench {
	const char *name;
	struct trace trace;
	size_t first, count; /* the first row that is scored; the runs */
	struct run runs[MAX_VARIANTS];
};

/* A feature that was constant in training is ignored from then on, so only that part is blinded. */
static int run_variant(void *context, size_t index, struct error *err)
{
	struct bench *bench = context;
	struct run *run = &bench->runs[index];
	const struct variant *variant = &run->variant;
	struct threshold_method method = {variant->degrees > 0 ? THRESHOLD_TANGENT
							       : THRESHOLD_PERCENTILE,
					  90, 0, variant->degrees};
	struct latency_task task = {variant->history, DEFAULT_RUN_LENGTH, variant->delay_ns,
				    arch_named(variant->arch)};
	struct trace head = {calloc(bench->first + 1, sizeof(struct io)), bench->first};
	struct threshold threshold;

	for (size_t i = 0; head.ios && i < head.count; i++) {
		head.ios[i] = bench->trace.ios[i];
		head.ios[i].space = variant->no_space ? IO_SPACE_UNKNOWN : head.ios[i].space;
		head.ios[i].threads = variant->no_threads ? 0 : head.ios[i].threads;
	}
	int result = head.ios ? threshold_fit(&threshold, method, head, err) : fail_no_memory(err);
	if (result == 0) {
		run->model = latency_model_new(task, &threshold);
		result = run->model
				 ? latency_train(run->model, head,
						 &(struct train_options){TRAIN_EXAMPLES_OFFLINE, 1},
						 err)
				 : fail_no_memory(err);
	}
	free(head.ios);
	if (result == 0)
		return evaluate_model(&run->result, run->model, bench->trace, bench->first, err);
	return result == TRAIN_NOTHING_TO_LEARN ? 0 : -1;
}

static json_object *confusion_json(const struct confusion *verdicts)
{
	json_object *object = json_object_new_object();

	json_put_count(object, "hits", verdicts->hits);
	json_put_count(object, "false_alarms", verdicts->false_alarms);
	json_put_count(object, "misses", verdicts->misses);
	json_put_count(object, "quiet", verdicts->quiet);
	return object;
}

static json_object *describe(const struct bench *bench, const char *name,
			     const struct evaluation *result)
{
	json_object *row = json_object_new_object();

	json_put_text(row, "trace", bench->name);
	json_put_text(row, "group", bench->runs[0].variant.group);
	json_put_text(row, "name", name);
	json_put_figure(row, "ap", result->average_precision);
	json_put_figure(row, "onset_ap", result->onset_precision);
	json_object_object_add(row, "verdicts", confusion_json(&result->verdicts));
	return row;
}

static void print_row(json_object *row)
{
	puts(json_object_to_json_string_ext(row, JSON_C_TO_STRING_PLAIN));
	json_object_put(row);
}

static double time_of(const struct bench *bench, replay_visit_fn *visit, void *context)
{
	struct trace some = {bench->trace.ios,
			     bench->trace.count < TIMED_IOS ? bench->trace.count : TIMED_IOS};
	double times[TIMED_ROUNDS];

	for (size_t i = 0; i < TIMED_ROUNDS; i++)
		times[i] = verdict_time_ns(some, visit, context);
	return fmax(median_of(times, TIMED_ROUNDS), 0);
}

static void put_slow_shares(json_object *row, struct trace trace, const struct threshold *threshold)
{
	double all = 0, slow = 0, in_runs = 0;
	size_t streak = 0;

	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		if (!io_moves_data(io))
			continue;
		streak = io->latency_ns > threshold_for(threshold, io->op, io->bytes) ? streak + 1
										      : 0;
		all++;
		slow += streak > 0;
		in_runs += streak == DEFAULT_RUN_LENGTH ? DEFAULT_RUN_LENGTH
							: streak > DEFAULT_RUN_LENGTH;
	}
	json_put_figure(row, "slow_share", slow / all);
	json_put_figure(row, "slow_in_runs", in_runs / slow);
}

static int report_net(const struct bench *bench, const struct run *run, struct error *err)
{
	struct forecaster *forecaster = forecaster_new(run->model, err);

	if (!forecaster)
		return -1;
	json_object *row = describe(bench, run->variant.name, &run->result),
		    *by_share = json_object_new_object();
	json_put_figure(row, "ns", time_of(bench, visit_with_forecaster, forecaster));
	json_put_figure(row, "filter_share", run->model->filter_share);
	for (size_t i = 0; i < FILTER_SHARES; i++) {
		char key[16];

		snprintf(key, sizeof(key), "%g", filter_shares[i]);
		json_object_object_add(by_share, key, confusion_json(&run->result.by_share[i]));
	}
	json_object_object_add(row, "by_share", by_share);
	put_slow_shares(row, bench->trace, &run->model->threshold);
	print_row(row);
	forecaster_free(forecaster);
	return 0;
}

static void visit_with_rule(void *rule, size_t index, const struct window *window, int64_t now_ns)
{
	((const struct plain_rule *)rule)->score(window, now_ns);
}

/* Beside a net, on its labels and at its delay. */
static int report_rules(const struct bench *bench, const struct run *run, struct error *err)
{
	for (size_t i = 0; i < PLAIN_RULES; i++) {
		struct plain_rule rule = plain_rules[i];
		struct evaluation result;

		if (evaluate_plain_rule(&result, &rule, run->model, bench->trace, bench->first,
					err) < 0)
			return -1;
		json_object *row = describe(bench, rule.name, &result);
		json_put_text(row, "beside", run->variant.name);
		json_put_figure(row, "ns", time_of(bench, visit_with_rule, &rule));
		print_row(row);
	}
	return 0;
}

static int run_trace(const char *group, const char *path, struct error *err)
{
	struct bench bench = {basename(path)};
	bool nets = strcmp(group, "nets") == 0;

	for (size_t arch = ARCH_COUNT; nets && arch-- > 0;)
		bench.runs[bench.count++].variant = (struct variant){
			group, latency_archs[arch].name, latency_archs[arch].name, USUAL};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (strcmp(others[i].group, group) == 0)
			bench.runs[bench.count++].variant = others[i];
	if (trace_load(&bench.trace, path, err) < 0)
		return -1;
	log_line("%s: %s", bench.name, group);
	bench.first = trace_head(bench.trace, TRAIN_SHARE).count;
	int result = parallel_run(bench.count, run_variant, &bench, err) < 0
			     ? fail_at(err, "%s", path)
			     : 0;
	for (struct run *run = bench.runs; run < bench.runs + bench.count; run++) {
		if (result == 0 && run->result.verdicts.hits + run->result.verdicts.misses == 0)
			log_line("%s: %s has no slow run to learn from or to score", bench.name,
				 run->variant.name);
		else if (result == 0 && (result = report_net(&bench, run, err)) == 0 &&
			 (!nets || run->model->task.arch == ARCH_OURS))
			result = report_rules(&bench, run, err);
		latency_model_free(run->model);
	}
	trace_free(&bench.trace);
	return result;
}

int main(int argc, char **argv)
{
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, (struct option_row[]){{0}}, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	for (char **path = operands.items + 1; *path; path++) {
		if (run_trace(operands.items[0], *path, &err) < 0) {
			log_line("%s", err.text);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
