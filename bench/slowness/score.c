#include "bench/slowness/score.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "bench/sim/describe.h"
#include "bench/slowness/kinds.h"
#include "bench/slowness/rival.h"

#define NEVER_FALSE 1e6

enum { BLKCAST, AWAIT, AWAIT_NEVER_FALSE, RATIO, RATIO_NEVER_FALSE, METHODS };

static const struct {
	const char *name;
	bool relative;
	double false_cost;
} methods[METHODS] = {
	[BLKCAST] = {.name = "blkcast"},
	[AWAIT] = {.name = "await", .false_cost = 1},
	[AWAIT_NEVER_FALSE] = {.name = "await_never_false", .false_cost = NEVER_FALSE},
	[RATIO] = {.name = "await_ratio", .relative = true, .false_cost = 1},
	[RATIO_NEVER_FALSE] = {.name = "await_ratio_never_false",
			       .relative = true,
			       .false_cost = NEVER_FALSE},
};

struct bench {
	const struct batch *batch;
	size_t *kinds, kind_count; /* those that are wanted */
	struct record *records;	   /* kind by kind, with the hard kinds last */
	size_t ordinary_count;
	struct await_rule rules[METHODS];
};

struct score {
	size_t sick, found, even, even_found, healthy, falses;
	size_t early;  /* sick cases that were paged while they were still well, and so not found */
	size_t broken; /* sick cases that blkcast made more than one event of */
	double median_delay_s, p90_delay_s;
};

static const struct kind *kind_of(const struct bench *bench, size_t index)
{
	return &kinds[bench->kinds[index / bench->batch->cases]];
}

static uint64_t seed_of(const struct bench *bench, size_t index)
{
	return bench->batch->seed + index % bench->batch->cases;
}

static struct sim_case case_of(const struct bench *bench, size_t index)
{
	return kind_draw(kind_of(bench, index), seed_of(bench, index),
			 (double)bench->batch->most_iops);
}

static void record_case(void *context, size_t index)
{
	struct bench *bench = context;
	struct sim_case drawn = case_of(bench, index);
	struct record *record = &bench->records[index];
	struct simulator simulator = case_simulate(&drawn, bench->batch->trace, &record->times);
	const struct second *seconds;

	record->sick = drawn.sick;
	record->rotational = drawn.before.disk.rotational;
	record->first = (size_t)(drawn.before.seconds + drawn.after.disk.slower_from);
	record->count = watcher_seconds(simulator.watcher, &seconds);
	record->seconds = memcpy(batch_array(record->count, sizeof(*seconds)), seconds,
				 record->count * sizeof(*seconds));
	simulator_free(&simulator);
}

/* Sets the second of the first, or 0 if there is none. */
static int events_in(const struct record *record, size_t *alert_s)
{
	int events = 0;

	*alert_s = 0;
	for (size_t s = 1; s < record->count; s++)
		if (record->seconds[s].condition == CONDITION_SICK &&
		    record->seconds[s - 1].condition != CONDITION_SICK && events++ == 0)
			*alert_s = s + 1;
	return events;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static struct score score_of(const struct bench *bench, size_t method, size_t from, size_t count)
{
	double *delays_s = batch_array(count, sizeof(double));
	struct score score = {0};

	for (size_t i = from; i < from + count; i++) {
		const struct record *record = &bench->records[i];
		bool even = kind_of(bench, i)->even;
		size_t alert_s;

		if (method == BLKCAST)
			score.broken += events_in(record, &alert_s) > 1 && record->sick;
		else
			alert_s = await_alert_s(&bench->rules[method], record);
		score.sick += record->sick;
		score.even += even;
		score.healthy += !record->sick;
		score.falses += alert_s && !record->sick;
		score.early += alert_s && record->sick && alert_s <= record->first;
		if (record->sick && alert_s > record->first) {
			double delay_s = fmax((double)alert_s - record->times.onset, 0);

			delays_s[score.found++] = delay_s;
			score.even_found += even && delay_s <= EVEN_FOUND_WITHIN_S;
		}
	}
	qsort(delays_s, score.found, sizeof(double), by_value);
	score.median_delay_s = delays_s[score.found / 2];
	score.p90_delay_s = delays_s[score.found * 9 / 10];
	free(delays_s);
	return score;
}

static const char *fault_of(struct score score)
{
	if (score.falses || score.early)
		return score.early ? "paged while still well" : "paged";
	if (score.found < score.sick)
		return "missed";
	if (score.even_found < score.even)
		return "late";
	return score.broken ? "several events" : NULL;
}

static void list_if_wrong(const struct bench *bench, size_t index)
{
	const char *fault = fault_of(score_of(bench, BLKCAST, index, 1));
	size_t alert_s;

	if (!fault)
		return;
	struct sim_case drawn = case_of(bench, index);
	printf("    seed %" PRIu64 ": %s", seed_of(bench, index), fault);
	if (events_in(&bench->records[index], &alert_s))
		printf(" at %zu s", alert_s);
	printf(". %s. From %d s: %s\n", describe_phase(&drawn.before).text, drawn.before.seconds,
	       describe_phase(&drawn.after).text);
}

static json_object *report_kinds(const struct bench *bench)
{
	json_object *rows = json_object_new_array();
	size_t cases = bench->batch->cases;

	printf("Cases called sick in time, of %zu of each kind\n%-28s %-8s %8s %8s %8s %12s\n",
	       cases, "KIND", "TRUTH", "BLKCAST", "DELAY S", "AWAIT", "AWAIT RATIO");
	for (size_t from = 0; from < bench->kind_count * cases; from += cases) {
		const struct kind *kind = kind_of(bench, from);
		json_object *row = json_object_new_object();
		size_t called[METHODS];

		json_put_text(row, "kind", kind->name);
		json_put_flag(row, "sick", kind->sick);
		json_put_flag(row, "hard", kind->hard);
		for (size_t m = 0; m < METHODS; m++) {
			struct score score = score_of(bench, m, from, cases);

			called[m] = kind->sick ? score.found : score.falses;
			json_put_count(row, methods[m].name, called[m]);
		}
		json_object_array_add(rows, row);
		if (from == bench->ordinary_count)
			puts("Spent burst credit, which the totals leave out:");
		printf("%-28s %-8s %8zu %8.0f %8zu %12zu\n", kind->name,
		       kind->sick ? "sick" : "healthy", called[BLKCAST],
		       score_of(bench, BLKCAST, from, cases).median_delay_s, called[AWAIT],
		       called[RATIO]);
		for (size_t c = 0; bench->batch->list && c < cases; c++)
			list_if_wrong(bench, from + c);
	}
	return rows;
}

static void report_totals(const struct bench *bench, json_object *result)
{
	printf("\n%-24s %13s %13s %11s %8s %6s  %s\n", "METHOD", "FOUND IN 30 S", "EVEN, IN 15 S",
	       "FALSE", "MEDIAN S", "P90 S", "AS TUNED ON THESE CASES");
	for (size_t m = 0; m < METHODS; m++) {
		struct score score = score_of(bench, m, 0, bench->ordinary_count);
		const struct await_rule *rule = &bench->rules[m];
		json_object *row = json_object_new_object();

		printf("%-24s %7zu/%-5zu %7zu/%-5zu %5zu/%-5zu %8.0f %6.0f  ", methods[m].name,
		       score.found, score.sick, score.even_found, score.even, score.falses,
		       score.healthy, score.median_delay_s, score.p90_delay_s);
		if (m == BLKCAST)
			printf("not tuned; %zu paged too soon, %zu more than once\n", score.early,
			       score.broken);
		else
			printf("over %.3g %s (%.3g if rotational) in %d s, for %d s\n",
			       rule->threshold[0], rule->relative ? "times" : "s",
			       rule->threshold[1], rule->window_s, rule->for_s);
		json_put_count(row, "sick", score.sick);
		json_put_count(row, "found", score.found);
		json_put_count(row, "even", score.even);
		json_put_count(row, "even_found", score.even_found);
		json_put_count(row, "early", score.early);
		json_put_count(row, "healthy", score.healthy);
		json_put_count(row, "false", score.falses);
		json_put_figure(row, "median_delay_s", score.median_delay_s);
		json_put_figure(row, "p90_delay_s", score.p90_delay_s);
		json_object_object_add(result, methods[m].name, row);
	}
}

int score_cases(struct batch *batch, json_object *result, struct error *err)
{
	struct bench bench = {.batch = batch, .kinds = batch_array(kind_count, sizeof(size_t))};

	for (size_t k = 0; k < kind_count; k++) {
		if (!batch_wants(batch, kinds[k].name))
			continue;
		bench.kinds[bench.kind_count++] = k;
		bench.ordinary_count += kinds[k].hard ? 0 : batch->cases;
	}
	size_t count = bench.kind_count * batch->cases;
	bench.records = batch_array(count, sizeof(struct record));
	int status = batch_run(batch, count, record_case, &bench, err);
	if (status == 0) {
		for (size_t m = AWAIT; m < METHODS; m++)
			bench.rules[m] = await_tune(methods[m].relative, methods[m].false_cost,
						    bench.records, bench.ordinary_count);
		json_object_object_add(result, "kinds", report_kinds(&bench));
		report_totals(&bench, result);
	}
	for (size_t i = 0; i < count; i++)
		free(bench.records[i].seconds);
	free(bench.records);
	free(bench.kinds);
	return status;
}
