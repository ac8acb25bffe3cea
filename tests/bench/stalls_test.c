/* The benchmark of stalls must be able to fail the agent, and must plant what it says. */
#include <stdlib.h>
#include <string.h>

#include "bench/stalls/judge.h"
#include "bench/stalls/truth.h"
#include "tests/support/support.h"

Test(stall_bench, every_seed_plants_all_kinds_apart_and_leaves_the_quiet_disks_alone)
{
	static struct plan plan;

	for (uint64_t seed = 1; seed <= 50; seed++) {
		size_t kinds[KINDS] = {0};

		plan_draw(&plan, &(struct plan_settings){seed, 8, 4, 10, 600 * NS_PER_S});
		cr_assert_eq(plan.incident_count, 80);
		for (size_t i = 0; i < plan.incident_count; i++) {
			const struct incident *incident = &plan.incidents[i];

			kinds[incident->kind]++;
			cr_assert(incident->disk < 8 && incident->span.start_ns > PLAN_HISTORY_NS);
			cr_assert(incident->span.end_ns + 7 * NS_PER_S <= plan.end_ns);
			if (i % 10)
				cr_assert(incident->span.start_ns >=
					  incident[-1].span.end_ns + 10 * NS_PER_S);
		}
		for (size_t kind = 0; kind < KINDS; kind++)
			cr_assert_geq(kinds[kind], 7);
		for (size_t i = 0; i < plan.actor_count; i++)
			cr_assert(plan.actors[i].depth >= 1 &&
				  plan.actors[i].depth <= PLAN_MAX_DEPTH);
	}
}

/*
 * "app" and "log" wait 1 ms for an I/O in each tick. "tar" writes from 40 to 44 s, which costs
 * "app" ten times what it costs "log". At 60 s the disk pauses for no known reason.
 */
static struct record *make_record(void)
{
	struct span planted = {40 * NS_PER_S, 44 * NS_PER_S};
	size_t ticks = 1000;
	struct record *record = calloc(1, sizeof(*record) + 3 * ticks * sizeof(struct seen));

	cr_assert(record);
	record->ticks = ticks;
	record->plan.end_ns = (int64_t)ticks * TICK_NS;
	record->plan.settings.disks = record->plan.disk_count = record->plan.incident_count = 1;
	record->plan.actor_count = 3;
	record->plan.incidents[0] = (struct incident){KIND_WRITER, 0, planted, 2};
	record->plan.actors[0] = (struct actor){"app"};
	record->plan.actors[1] = (struct actor){"log"};
	record->plan.actors[2] = (struct actor){"tar", 0, ROLE_CULPRIT, planted, .pid = 7};
	snprintf(record->disk_names[0], sizeof(record->disk_names[0]), "loop0");
	for (int64_t ns = 0; ns < record->plan.end_ns; ns += TICK_NS) {
		bool during = ns >= planted.start_ns && ns < planted.end_ns;
		int64_t app_ns = (during || ns == 60 * NS_PER_S ? 500 : 1) * NS_PER_MS;
		int64_t log_ns = (during ? 50 : 1) * NS_PER_MS;

		record_add(record, 0, ns, (struct seen){1, 0, 4096, app_ns, app_ns});
		record_add(record, 1, ns, (struct seen){1, 0, 4096, log_ns, log_ns});
		record_add(record, 2, ns, (struct seen){during, 0, during ? 1 << 20 : 0});
	}
	return record;
}

/* The figure at that JSON pointer, with true as 1. */
static double judged(const char *stalls_text, const char *pointer)
{
	struct record *record = make_record();
	json_object *stalls = json_tokener_parse(stalls_text), *result = judge(record, stalls);
	double figure = json_number_at(result, pointer);

	cr_assert(stalls);
	json_object_put(result);
	json_object_put(stalls);
	free(record);
	return figure;
}

#define STALL(start, cause, victim, culprits)                                 \
	"{'name':'loop0','start_s':" #start ",'duration_s':2,'cause':'" cause \
	"','victims':[{'name':'" victim "'}],'culprits':[" culprits "]}"
#define TAR "{'name':'tar','pid':7}"
#define LOG "{'name':'log','pid':6}"

Test(stall_bench, each_part_of_an_answer_is_judged)
{
	const char *right = "[" STALL(40.5, "writes", "app", TAR) "]";
	const char *wrong = "[" STALL(40, "reads", "log", LOG "," TAR) "]";
	const char *parts[] = {"/incidents/0/right_cause", "/incidents/0/right_culprit",
			       "/incidents/0/right_victim"};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		cr_assert_eq(judged(right, parts[i]), 1, "%s", parts[i]);
		cr_assert_eq(judged(wrong, parts[i]), 0, "%s", parts[i]);
	}
	cr_assert_eq(judged(right, "/incidents/0/blames_bystander"), 0);
	cr_assert_eq(judged("[" STALL(40, "writes", "app", TAR "," LOG) "]",
			    "/incidents/0/blames_bystander"),
		     1);
	cr_assert_eq(judged(right, "/incidents/0/start_error_s"), 0.5);
	cr_assert_eq(judged(right, "/incidents/0/length_error_s"), -2);
	cr_assert_eq(judged("[]", "/incidents/0/found"), 0);
	cr_assert_eq(
		judged("[" STALL(40, "device", "app", "") "," STALL(43, "device", "app", "") "]",
		       "/incidents/0/stalls"),
		2);
}

Test(stall_bench, a_stall_that_was_not_planted_is_false_unless_the_processes_saw_it)
{
	const char *stalls =
		"[" STALL(59, "device", "app", "") "," STALL(80, "device", "app", "") "]";

	cr_assert_eq(judged(stalls, "/incidents/0/found"), 0);
	cr_assert_eq(judged(stalls, "/unplanted/0/real"), 1);
	cr_assert_eq(judged(stalls, "/unplanted/1/real"), 0);
}

Test(stall_bench, a_wait_of_50_ms_and_ten_times_the_usual_is_real_however_often_it_comes)
{
	struct record *record = make_record();

	for (int64_t second = 62; second < 100; second++) {
		int64_t waited_ns = (second % 2 ? 60 : 40) * NS_PER_MS;

		record_add(record, 0, second * NS_PER_S,
			   (struct seen){.ios = 1, .waited_ns = waited_ns, .worst_ns = waited_ns});
	}
	for (int64_t second = 70; second <= 71; second++) {
		struct span span = {.start_ns = second * NS_PER_S,
				    .end_ns = second * NS_PER_S + TICK_NS};

		cr_assert_eq(truth_is_real_pause(record, 0, span), second % 2);
	}
	free(record);
}
