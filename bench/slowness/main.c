/* Random sick and healthy disks, judged by blkcast and by await alerts; and real traces. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "bench/slowness/days.h"
#include "bench/slowness/kinds.h"
#include "bench/slowness/score.h"
#include "model/trace/trace.h"

#define CASES 20
#define MAX_DAYS 10000

static const struct usage_text usage = {
	.command = "bench-slowness",
	.synopsis = "[OPTION...] [TRACE...]",
	.about =
		"Draws sick and healthy disks at random, on a simulated clock, and counts those that are\n"
		"called sick. Then replays each trace, in which any sickness counts as false.",
	.max_operands = OPTIONS_MAX_LIST,
};

static int replay(const char *path, json_object *rows, struct error *err)
{
	struct trace trace;
	const struct second *seconds;

	if (trace_load(&trace, path, err) < 0)
		return -1;
	struct watcher *watcher = watcher_new();
	for (size_t i = 0; i < trace.count; i++) {
		struct io io = trace.ios[i];

		io.issue_ns -= trace.ios[0].issue_ns;
		while (watcher_next_end_ns(watcher) <= io.issue_ns)
			watcher_end_next(watcher);
		watcher_issue(watcher, &io, 0);
	}
	struct outcome outcome = watcher_outcome(watcher, 0);
	json_object *row = json_object_new_object();
	printf("%-28s %8zu %8d %10d\n", basename(path), watcher_seconds(watcher, &seconds),
	       outcome.events, outcome.at_limit_s);
	json_put_text(row, "trace", basename(path));
	json_put_count(row, "events", (uint64_t)outcome.events);
	json_object_array_add(rows, row);
	watcher_free(watcher);
	trace_free(&trace);
	return 0;
}

static int replay_all(const struct text_list *traces, json_object *result, struct error *err)
{
	json_object *rows = json_object_new_array();

	json_object_object_add(result, "traces", rows);
	if (traces->count)
		printf("\n%-28s %8s %8s %10s\n", "TRACE", "SECONDS", "EVENTS", "AT LIMIT S");
	for (int t = 0; t < traces->count; t++)
		if (replay(traces->items[t], rows, err) < 0)
			return -1;
	return 0;
}

int main(int argc, char **argv)
{
	uint64_t days = 0;
	struct option_row table[BATCH_OPTIONS + 2] = {
		[BATCH_OPTIONS] = {
			.name = "days",
			.argument = "N",
			.help = "instead count the pages of N healthy disks, each in a day of changing load",
			.kind = OPTION_COUNT,
			.value = &days,
			.min = 1,
			.max = MAX_DAYS}};
	struct batch batch;
	struct text_list traces;
	struct error err;
	size_t wanted = 0;

	batch_options(&batch, CASES, table);
	int status = options_parse(&usage, table, argc, argv, &traces);
	if (status != OPTIONS_PARSED)
		return status;
	for (size_t k = 0; k < kind_count; k++)
		wanted += batch_wants(&batch, kinds[k].name);
	if (days && batch.kind)
		return options_complain(&usage, "--days has no kinds");
	batch.cases = days ? days : batch.cases;
	status = batch_check(&batch, days ? 1 : wanted, &usage);
	if (status != OPTIONS_PARSED)
		return status;
	json_object *result = json_object_new_object();
	status = days ? days_run(&batch, result, &err) : score_cases(&batch, result, &err);
	if (status == 0)
		status = replay_all(&traces, result, &err);
	if (status == 0)
		puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN));
	else
		log_line("%s", err.text);
	json_object_put(result);
	return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
