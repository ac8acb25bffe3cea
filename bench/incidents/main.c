/* Incidents on simulated disks, and whom blkcast blames for them. It is `bench/run stalls`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "bench/incidents/verdict.h"
#include "bench/sim/batch.h"
#include "bench/sim/describe.h"

#define CASES 80

static const struct usage_text usage = {
	.command = "bench-incidents",
	.synopsis = "[OPTION...]",
	.about =
		"Plants incidents among the users of simulated disks, and judges the stalls that are found.",
};

static const struct {
	const char *key, *heading, *fault;
} mark_texts[MARKS] = {
	[MARK_LEFT_OUT] = {.key = "left_out", .heading = "LEFT OUT"},
	[MARK_COUNTED] = {.key = "incidents", .heading = "STALLED"},
	[MARK_RIGHT] = {.key = "right", .heading = "RIGHT"},
	[MARK_NOT_FOUND] = {.key = "not_found", .heading = "NOT FOUND", .fault = "not found"},
	[MARK_UNCLEAR] = {.key = "unclear", .heading = "UNCLEAR"},
	[MARK_BY_NEIGHBOUR] = {.key = "by_neighbour", .heading = "BY NEIGHBOUR"},
	[MARK_PUT_DOWN_TO_DEVICE] = {.key = "put_down_to_device",
				     .heading = "AS DEVICE",
				     .fault = "put down to the device"},
	[MARK_BYSTANDER_BLAMED] = {.key = "bystanders_blamed",
				   .heading = "BYSTANDER",
				   .fault = "a bystander blamed"},
	[MARK_CULPRIT_AS_VICTIM] = {.key = "culprit_as_victim",
				    .heading = "AS VICTIM",
				    .fault = "the culprit as a victim"},
	[MARK_RIVAL_RIGHT] = {.key = "rival_right", .heading = "RIVAL"},
};

struct bench {
	struct batch batch;
	size_t *kinds, count;		/* the kinds that are wanted, and all their cases */
	struct scene_verdict *verdicts; /* kind by kind */
};

static const struct incident_kind *kind_of(const struct bench *bench, size_t index)
{
	return &incident_kinds[bench->kinds[index / bench->batch.cases]];
}

static uint64_t seed_of(const struct bench *bench, size_t index)
{
	return bench->batch.seed + index % bench->batch.cases;
}

static struct scene scene_of(const struct bench *bench, size_t index)
{
	return scene_draw(kind_of(bench, index), seed_of(bench, index),
			  (double)bench->batch.most_iops);
}

static void run_case(void *context, size_t index)
{
	struct bench *bench = context;
	struct scene scene = scene_of(bench, index);
	struct simulator sim = simulator_new(scene.seed, scene.phase.disk.rotational);
	struct truth truth = truth_new(scene.phase.seconds);
	const struct stall *stalls;

	sim.observer = (struct sim_observer){.see = truth_see, .context = &truth};
	sim.trace = bench->batch.trace;
	scene_play(&scene, &sim);
	size_t count = watcher_stalls(sim.watcher, &stalls);
	bench->verdicts[index] = verdict_of(&scene, &truth, stalls, count);
	truth_free(&truth);
	simulator_free(&sim);
}

/* The rival blames no one whose rise is within the threshold. Returns how many it gets right. */
static size_t mark_rival(struct bench *bench, double threshold)
{
	size_t right = 0;

	for (struct scene_verdict *verdict = bench->verdicts;
	     verdict < bench->verdicts + bench->count; verdict++) {
		for (struct run_verdict *run = verdict->runs;
		     run < verdict->runs + verdict->run_count; run++) {
			run->marks[MARK_RIVAL_RIGHT] =
				run->marks[MARK_COUNTED] &&
				(run->suspect_share > threshold ? run->suspect_is_culprit
								: !run->marks[MARK_BY_NEIGHBOUR]);
			right += run->marks[MARK_RIVAL_RIGHT];
		}
	}
	return right;
}

static void tune_rival(struct bench *bench)
{
	double best = 0;

	for (int step = -40; step <= 40; step++)
		if (mark_rival(bench, exp2(step / 4.0)) > mark_rival(bench, best))
			best = exp2(step / 4.0);
	mark_rival(bench, best);
}

/* Returns whether anything was wrong with it. */
static bool list_run(const struct run_verdict *run, struct scene_span span, uint64_t seed)
{
	const bool *marks = run->marks;
	bool wrong = marks[MARK_COUNTED] && !marks[MARK_RIGHT];

	for (enum mark mark = 0; mark < MARKS; mark++)
		wrong |= marks[mark] && mark_texts[mark].fault;
	if (!wrong)
		return false;
	printf("    seed %" PRIu64 ", %.2f to %.2f s: %s", seed, span.start, span.end,
	       marks[MARK_RIGHT] ? "right" : "wrong");
	for (enum mark mark = 0; mark < MARKS; mark++)
		if (marks[mark] && mark_texts[mark].fault)
			printf(", %s", mark_texts[mark].fault);
	printf(". %s\n", run->said.text);
	return true;
}

static void list_if_wrong(const struct bench *bench, size_t index)
{
	const struct scene_verdict *verdict = &bench->verdicts[index];
	struct scene scene = scene_of(bench, index);
	bool wrong = verdict->false_stalls;

	for (size_t r = 0; r < verdict->run_count; r++)
		wrong |= list_run(&verdict->runs[r], scene.runs[r], seed_of(bench, index));
	if (verdict->false_stalls)
		printf("    seed %" PRIu64 ": %zu false, the first at %.2f s. %s\n",
		       seed_of(bench, index), verdict->false_stalls, verdict->first_false_s,
		       verdict->first_false.text);
	scene.phase.disk = scene.during;
	if (wrong)
		printf("        culprit %u; %s\n", scene_culprit(&scene),
		       describe_phase(&scene.phase).text);
}

static void report_row(const char *name, const struct scene_verdict *verdicts, size_t count,
		       json_object *row)
{
	size_t sums[MARKS] = {0}, stalls = 0, false_stalls = 0;

	for (const struct scene_verdict *verdict = verdicts; verdict < verdicts + count;
	     verdict++) {
		stalls += verdict->stalls;
		false_stalls += verdict->false_stalls;
		for (size_t r = 0; r < verdict->run_count; r++)
			for (enum mark mark = 0; mark < MARKS; mark++)
				sums[mark] += verdict->runs[r].marks[mark];
	}
	printf("%-15s", name);
	for (enum mark mark = 0; mark < MARKS; mark++) {
		printf("  %*zu", (int)strlen(mark_texts[mark].heading), sums[mark]);
		json_put_count(row, mark_texts[mark].key, sums[mark]);
	}
	printf("  %6zu  %5zu\n", stalls, false_stalls);
	json_put_count(row, "stalls", stalls);
	json_put_count(row, "false_stalls", false_stalls);
}

static void report(const struct bench *bench)
{
	json_object *result = json_object_new_object(), *rows = json_object_new_object();
	size_t cases = bench->batch.cases;

	printf("%-15s", "KIND");
	for (enum mark mark = 0; mark < MARKS; mark++)
		printf("  %s", mark_texts[mark].heading);
	puts("  STALLS  FALSE");
	for (size_t from = 0; from < bench->count; from += cases) {
		json_object *row = json_object_new_object();

		report_row(kind_of(bench, from)->name, bench->verdicts + from, cases, row);
		json_object_object_add(rows, kind_of(bench, from)->name, row);
		for (size_t c = 0; bench->batch.list && c < cases; c++)
			list_if_wrong(bench, from + c);
	}
	report_row("all", bench->verdicts, bench->count, result);
	json_object_object_add(result, "kinds", rows);
	puts("\nAn incident that stalled no one is left out. RIGHT is both the cause and the culprit. The rival is\n"
	     "told the times, and only names a culprit: whoever's bytes rose most, if by enough.");
	puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN));
	json_object_put(result);
}

static int run(struct bench *bench, size_t wanted)
{
	struct error err;

	bench->count = wanted * bench->batch.cases;
	bench->verdicts = batch_array(bench->count, sizeof(struct scene_verdict));
	int status = batch_run(&bench->batch, bench->count, run_case, bench, &err);
	if (status == 0) {
		tune_rival(bench);
		report(bench);
	} else {
		log_line("%s", err.text);
	}
	free(bench->verdicts);
	return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct option_row table[BATCH_OPTIONS + 1] = {0};
	struct bench bench;
	struct text_list operands;
	size_t wanted = 0;

	batch_options(&bench.batch, CASES, table);
	int status = options_parse(&usage, table, argc, argv, &operands);
	if (status != OPTIONS_PARSED)
		return status;
	bench.kinds = batch_array(incident_kind_count, sizeof(size_t));
	for (size_t k = 0; k < incident_kind_count; k++)
		if (batch_wants(&bench.batch, incident_kinds[k].name))
			bench.kinds[wanted++] = k;
	status = batch_check(&bench.batch, wanted, &usage);
	if (status == OPTIONS_PARSED)
		status = run(&bench, wanted);
	free(bench.kinds);
	return status;
}
