/* Random sick and healthy disks, judged by blkcast and by await alerts; and real traces. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/slowness/kinds.h"
#include "bench/slowness/rival.h"
#include "model/trace/trace.h"
#include "tools/options.h"

#define MAX_CASES 1000 /* of each kind */
#define NEVER_FALSE 1e6

static const struct usage_text usage = {
	"bench-slowness",
	"[OPTION...] [TRACE...]",
	"Draws sick and healthy disks at random, on a simulated clock, and counts those that are\n"
	"called sick. Then replays each trace, in which any sickness counts as false.",
	0,
	OPTIONS_MAX_LIST,
};

static const struct {
	const char *name;
	bool relative;
	double false_cost;
} methods[] = {
	{"blkcast"},
	{"await", false, 1},
	{"await_never_false", false, NEVER_FALSE},
	{"await_ratio", true, 1},
	{"await_ratio_never_false", true, NEVER_FALSE},
};

#define METHODS COUNT_OF(methods)

struct bench {
	uint64_t seed, cases;
	bool list;
	struct record *records; /* kind by kind, with the hard kinds last */
	size_t ordinary_count;
	struct await_rule rules[METHODS];
};

struct score {
	size_t sick, healthy, found, falses;
	size_t broken; /* sick cases that blkcast made more than one event of */
	int median_delay_s, p90_delay_s;
};

static void *must(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static struct record record_case(const struct kind *kind, uint64_t seed)
{
	struct record record = {.sick = kind->sick};
	struct simulator simulator = kind_simulate(kind, seed, &record.first);
	const struct second *seconds;

	record.rotational = watcher_settings(simulator.watcher)->rotational;
	record.count = watcher_seconds(simulator.watcher, &seconds);
	record.seconds = memcpy(must(calloc(record.count, sizeof(*seconds))), seconds,
				record.count * sizeof(*seconds));
	simulator_free(&simulator);
	return record;
}

static int events_in(const struct record *record, int *delay_s)
{
	int events = 0;

	*delay_s = -1;
	for (size_t s = 1; s < record->count; s++)
		if (record->seconds[s].condition == CONDITION_SICK &&
		    record->seconds[s - 1].condition != CONDITION_SICK && events++ == 0)
			*delay_s = s >= record->first ? (int)(s + 1 - record->first) : 0;
	return events;
}

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static struct score score_of(const struct bench *bench, size_t method, size_t from, size_t count)
{
	int *delays_s = must(calloc(count + 1, sizeof(int)));
	struct score score = {0};

	for (const struct record *record = bench->records + from;
	     record < bench->records + from + count; record++) {
		int delay_s;

		if (method == 0)
			score.broken += events_in(record, &delay_s) > 1 && record->sick;
		else
			delay_s = await_delay_s(&bench->rules[method], record);
		score.sick += record->sick;
		score.healthy += !record->sick;
		if (record->sick && delay_s > 0)
			delays_s[score.found++] = delay_s;
		else if (delay_s >= 0)
			score.falses++;
	}
	qsort(delays_s, score.found, sizeof(int), by_value);
	score.median_delay_s = delays_s[score.found / 2];
	score.p90_delay_s = delays_s[score.found * 9 / 10];
	free(delays_s);
	return score;
}

static void list_wrong_cases(const struct bench *bench, size_t kind)
{
	for (size_t c = 0; c < bench->cases; c++) {
		struct score score = score_of(bench, 0, kind * bench->cases + c, 1);

		if (score.found < score.sick || score.falses || score.broken)
			printf("    seed %zu: %s\n", (size_t)bench->seed + c,
			       score.falses   ? "false"
			       : score.broken ? "several events"
					      : "missed");
	}
}

static json_object *report_kinds(const struct bench *bench)
{
	json_object *rows = json_object_new_array();

	printf("Cases called sick, of %zu of each kind\n%-28s %-8s %8s %8s %8s %12s\n",
	       (size_t)bench->cases, "KIND", "TRUTH", "BLKCAST", "DELAY S", "AWAIT", "AWAIT RATIO");
	for (size_t k = 0; k < kind_count; k++) {
		json_object *row = json_object_new_object();
		size_t called[METHODS];

		json_put_text(row, "kind", kinds[k].name);
		json_put_flag(row, "sick", kinds[k].sick);
		json_put_flag(row, "hard", kinds[k].hard);
		for (size_t m = 0; m < METHODS; m++) {
			struct score score = score_of(bench, m, k * bench->cases, bench->cases);

			called[m] = kinds[k].sick ? score.found : score.falses;
			json_put_count(row, methods[m].name, called[m]);
		}
		json_object_array_add(rows, row);
		if (k * bench->cases == bench->ordinary_count)
			puts("Known limits, which the totals leave out:");
		printf("%-28s %-8s %8zu %8d %8zu %12zu\n", kinds[k].name,
		       kinds[k].sick ? "sick" : "healthy", called[0],
		       score_of(bench, 0, k * bench->cases, bench->cases).median_delay_s, called[1],
		       called[3]);
		if (bench->list)
			list_wrong_cases(bench, k);
	}
	return rows;
}

static void report_totals(const struct bench *bench, json_object *result)
{
	printf("\n%-24s %9s %9s %8s %8s  %s\n", "METHOD", "FOUND", "FALSE", "MEDIAN S", "P90 S",
	       "AS TUNED ON THESE CASES");
	for (size_t m = 0; m < METHODS; m++) {
		struct score score = score_of(bench, m, 0, bench->ordinary_count);
		const struct await_rule *rule = &bench->rules[m];
		json_object *row = json_object_new_object();

		printf("%-24s %4zu/%-4zu %4zu/%-4zu %8d %8d  ", methods[m].name, score.found,
		       score.sick, score.falses, score.healthy, score.median_delay_s,
		       score.p90_delay_s);
		if (m == 0)
			printf("not tuned; %zu were more than one event\n", score.broken);
		else
			printf("over %.3g %s (%.3g if rotational) in %d s, for %d s\n",
			       rule->threshold[0], rule->relative ? "times" : "s",
			       rule->threshold[1], rule->window_s, rule->for_s);
		json_put_count(row, "sick", score.sick);
		json_put_count(row, "found", score.found);
		json_put_count(row, "healthy", score.healthy);
		json_put_count(row, "false", score.falses);
		json_put_count(row, "median_delay_s", (uint64_t)score.median_delay_s);
		json_put_count(row, "p90_delay_s", (uint64_t)score.p90_delay_s);
		json_object_object_add(result, methods[m].name, row);
	}
}

static int replay(const char *path, json_object *rows, struct error *err)
{
	struct trace trace;
	const struct second *seconds;
	double most_evidence_s = 0;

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
	printf("%-28s %8zu %8d %10d %14.1f\n", basename(path), watcher_seconds(watcher, &seconds),
	       outcome.events, outcome.at_limit_s, most_evidence_s);
	json_put_text(row, "trace", basename(path));
	json_put_count(row, "events", (uint64_t)outcome.events);
	json_object_array_add(rows, row);
	watcher_free(watcher);
	trace_free(&trace);
	return 0;
}

static void run_cases(struct bench *bench, json_object *result)
{
	size_t count = kind_count * bench->cases;

	bench->records = must(calloc(count, sizeof(struct record)));
	for (size_t i = 0; i < count; i++) {
		const struct kind *kind = &kinds[i / bench->cases];

		bench->records[i] = record_case(kind, bench->seed + i % bench->cases);
		bench->ordinary_count += !kind->hard;
	}
	for (size_t m = 1; m < METHODS; m++)
		bench->rules[m] = await_tune(methods[m].relative, methods[m].false_cost,
					     bench->records, bench->ordinary_count);
	json_object_object_add(result, "kinds", report_kinds(bench));
	report_totals(bench, result);
	for (size_t i = 0; i < count; i++)
		free(bench->records[i].seconds);
	free(bench->records);
}

int main(int argc, char **argv)
{
	struct bench bench = {.seed = 1000000, .cases = 25};
	const struct option_row table[] = {
		{"cases", "N", "of each kind (default 25)", OPTION_COUNT, &bench.cases, 1,
		 MAX_CASES},
		{"seed", "N", "of the first; develop on those below the default (1000000)",
		 OPTION_COUNT, &bench.seed},
		{"list", NULL, "name the seed of each case that blkcast gets wrong", OPTION_FLAG,
		 &bench.list},
		{0},
	};
	struct text_list traces;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &traces);

	if (status != OPTIONS_PARSED)
		return status;
	json_object *result = json_object_new_object(), *rows = json_object_new_array();
	run_cases(&bench, result);
	json_object_object_add(result, "traces", rows);
	if (traces.count)
		printf("\n%-28s %8s %8s %10s %14s\n", "TRACE", "SECONDS", "EVENTS", "AT LIMIT S",
		       "MOST EVIDENCE S");
	status = 0;
	for (int t = 0; t < traces.count && status == 0; t++)
		status = replay(traces.items[t], rows, &err);
	if (status == 0)
		puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN));
	else
		log_line("%s", err.text);
	json_object_put(result);
	return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
