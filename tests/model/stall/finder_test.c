#include "model/stall/finder.h"

#include <stdlib.h>

#include "model/account/ledger.h"
#include "tests/model/stall/expect.h"

/* Its flushes come at random, so now and then several come together. */
Test(stalls, a_hard_disk_with_slow_flushes_is_seldom_at_fault_for_them)
{
	size_t count = 0, as_device = 0;

	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct stall_list list =
			stalls_of_scene(&(struct scene){630, 1, 5e-3, 50e6, 75e-3, .seed = seed,
							.jobs = {{"database", IO_READ, 8192, 35},
								 {"stream", IO_WRITE, 65536, 20},
								 {"logger", IO_FLUSH, 0, 0.6}}});

		for (size_t i = 0; i < list.count; i++)
			as_device += list.stalls[i].cause == CAUSE_DEVICE;
		count += list.count;
		free(list.stalls);
	}
	cr_assert(count > 0 && as_device <= count / 10, "%zu of %zu", as_device, count);
}

Test(stalls, constant_short_freezes_are_one_stall_whose_worst_is_a_long_one_among_them)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.seconds = 120;
		scene.faults[0] = (struct fault){FREEZE, 4, 0.2, 0.45};
		scene.faults[1] = (struct fault){FREEZE, 100, 3};
		struct stall stall = expect_one(&scene, CAUSE_DEVICE, NULL);
		expect_span(&stall, 4, 120);
		cr_assert(seconds(stall.worst_ns) > 2.9 && seconds(stall.worst_ns) < 4);
	}
}

Test(stalls, errors_are_a_stall_though_most_io_succeeds)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.seconds = 48;
		scene.faults[0] = (struct fault){FAIL, 40, 0.01, .every = 0.1};
		cr_assert_gt(expect_one(&scene, CAUSE_ERRORS, NULL).failed, 100);
	}
}

Test(stalls, a_freeze_is_found_under_one_reader_that_waits_for_each_read)
{
	struct scene scene = usual_scene(1);

	scene.jobs[0] = (struct job){"reader", IO_READ, 4096, .depth = 1};
	scene.jobs[1].name = NULL;
	scene.faults[0] = (struct fault){FREEZE, 40, 7};
	struct stall stall = expect_one(&scene, CAUSE_DEVICE, NULL);
	expect_span(&stall, 40, 47);
	cr_assert_eq(stall.delayed, 1);
	cr_assert_float_eq(seconds(stall.lost_ns), 7, 0.01);
}

Test(stalls, a_burst_of_slow_runs_is_one_stall_and_two_bursts_are_two)
{
	struct scene scene = usual_scene(1);

	scene.jobs[NEW_JOB] = (struct job){"noisy",    IO_WRITE,    MIB,	.depth = 8,
					   .from = 35, .until = 50, .every = 3, .lasts = 1};
	struct stall stall = expect_one(&scene, CAUSE_WRITES, "noisy");
	expect_span(&stall, 35, 48);

	scene.jobs[NEW_JOB].every = 10;
	struct stall_list list = stalls_of_scene(&scene);
	cr_assert_eq(list.count, 2);
	cr_assert(list.stalls[0].cause == CAUSE_WRITES && list.stalls[1].cause == CAUSE_WRITES);
	free(list.stalls);
}

Test(stalls, blips_under_the_limit_are_left_out_and_hide_no_stall)
{
	static const struct fault blips[] = {{SLOW, 0, 0.02, 0.25, 1.5e-3}, {FREEZE, 1, 0.03, 3}};

	for (size_t i = 0; i < COUNT_OF(blips); i++) {
		struct scene scene = usual_scene(i);

		scene.seconds = 200;
		scene.faults[0] = blips[i];
		expect_none(&scene);
		scene.faults[1] = (struct fault){FREEZE, 104.5, 2.2};
		struct stall stall = expect_one(&scene, CAUSE_DEVICE, NULL);
		cr_assert_lt(seconds(stall.end_ns - stall.start_ns), 4);
	}
}

Test(stalls, each_short_freeze_over_the_limit_is_a_stall_however_routine)
{
	struct scene scene = usual_scene(1);

	scene.faults[0] = (struct fault){FREEZE, 11.5, 0.07, 5};
	struct stall_list list = stalls_of_scene(&scene);
	cr_assert_eq(list.count, 10);
	for (size_t i = 0; i < list.count; i++) {
		cr_assert_eq(list.stalls[i].cause, CAUSE_DEVICE);
		cr_assert_float_eq(seconds(list.stalls[i].start_ns), 11.5 + 5 * (double)i, 0.03);
	}
	free(list.stalls);
}

/* As when a hypervisor is busy. The disk is about four times slower, for 20 s. */
static struct scene scene_with_short_pauses(uint64_t seed)
{
	struct scene scene = usual_scene(seed);

	scene.seconds = 70;
	scene.channels = 16;
	scene.faults[0] = (struct fault){FREEZE, 35, 0.003, 0.007, .until = 55};
	return scene;
}

Test(stalls, a_mild_slowdown_that_nothing_explains_is_no_stall)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = scene_with_short_pauses(seed);

		expect_none(&scene);
	}
}

Test(stalls, a_mild_slowdown_does_not_hide_a_severe_one)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = scene_with_short_pauses(seed);

		scene.faults[1] = (struct fault){SLOW, 50, 5, .latency = 10e-3};
		struct stall stall = expect_one(&scene, CAUSE_DEVICE, NULL);
		cr_assert_float_eq(seconds(stall.end_ns), 55, 0.6);
		cr_assert_lt(seconds(stall.start_ns), 50.3);
	}
}

Test(stalls, a_job_that_waits_only_behind_itself_is_no_stall)
{
	struct scene scene = usual_scene(1);

	scene.seconds = 150;
	scene.latency = 1e-3;
	scene.jobs[0] = (struct job){"warm", IO_READ, 65536, 50, .until = 35};
	scene.jobs[1] = (struct job){"backup", IO_READ, 65536, .depth = 64, .from = 40};
	scene.jobs[2].name = NULL;
	expect_none(&scene);

	scene.faults[0] = (struct fault){FREEZE, 50, 2};
	expect_one(&scene, CAUSE_DEVICE, NULL);
}

Test(stalls, one_that_lasts_to_the_end_is_open)
{
	struct scene scene = usual_scene(1);

	scene.jobs[NEW_JOB] = (struct job){"noisy", IO_WRITE, MIB, .depth = 8, .from = 55};
	cr_assert(expect_one(&scene, CAUSE_WRITES, "noisy").open);
}

Test(stalls, a_disk_that_stays_slow_for_an_hour_is_learned_afresh)
{
	struct scene scene = usual_scene(1);

	scene.seconds = 4000;
	scene.jobs[0].rate = 20;
	scene.jobs[1].name = NULL;
	scene.faults[0] = (struct fault){SLOW, 100, 1e9, .latency = 10e-3};
	struct stall stall = expect_one(&scene, CAUSE_DEVICE, NULL);
	cr_assert_float_eq(seconds(stall.end_ns - stall.start_ns), 3600, 2);
	cr_assert_not(stall.open);
}

static struct owner numbered_owner(const void *context, uint32_t number)
{
	return (struct owner){OWNER_PROCESS, {(char)('0' + number)}};
}

Test(stalls, a_hung_read_is_an_open_stall_with_its_victim)
{
	struct stall_finder *finder =
		stall_finder_new((struct owner_source){numbered_owner}, STALL_LIMIT_NS);
	static struct ledger ledger;
	struct stall stall;

	for (int64_t now_ns = NS_PER_S; now_ns <= 7200 * NS_PER_S; now_ns += NS_PER_S) {
		ledger_begin(&ledger, now_ns - NS_PER_S);
		ledger_wait(&ledger, &(struct io){.owner = 7, .pid = 70}, NULL, now_ns);
		cr_assert_not(stall_finder_take(finder, ledger_close(&ledger, now_ns), &stall));
	}
	cr_assert(stall_finder_peek(finder, &stall));
	cr_assert(stall.open && stall.start_ns == 0 && stall.worst_ns == 7200 * NS_PER_S);
	cr_assert_str_eq(stall_delayed(&stall).text, "7, 1");
	cr_assert_eq(stall.victims[0].pid, 70);
	stall_finder_free(finder);
}

Test(stalls, all_the_io_that_never_ended_counts_for_its_owner)
{
	struct io ios[16 + 2 * 16];
	struct stall_list list;
	struct error err;

	for (uint32_t i = 0; i < COUNT_OF(ios); i++)
		ios[i] = (struct io){i, 10 * NS_PER_S - i, .outcome = IO_UNFINISHED,
				     .owner = i < 16 ? 7 : i, .pid = 70};
	assert_ok(stalls_of_trace(&list, (struct trace){ios, COUNT_OF(ios)},
				  (struct owner_source){numbered_owner}, STALL_LIMIT_NS, &err));
	cr_assert(list.count == 1 && list.stalls[0].open);
	const struct stall *stall = list.stalls;
	cr_assert_eq(stall->delayed, COUNT_OF(ios));
	cr_assert_float_eq(seconds(stall->lost_ns), 480, 1);
	cr_assert_str_eq(stall->victims[0].owner.name, "7");
	cr_assert(stall->victims[0].delayed == 16 && stall->victims[0].pid == 70);
	free(list.stalls);
}

Test(stalls, a_culprit_with_two_ops_is_told_as_one)
{
	struct stall stall = {.cause = CAUSE_FLUSH,
			      .culprit_count = 2,
			      .culprits = {{{OWNER_PROCESS, "storm"}, 1, IO_FLUSH, {100}},
					   {{OWNER_PROCESS, "storm"}, 1, IO_WRITE},
					   {{OWNER_PROCESS, "storm", "/other"}, 2, IO_WRITE}}};

	cr_assert_str_eq(stall_explanation(&stall).text,
			 "flush: storm, 100 flushes/s, up from none");
	stall.culprit_count = 3;
	cr_assert(strstr(stall_explanation(&stall).text, ", and 1 more"));
}

Test(stalls, a_trace_with_a_gap_of_years_takes_no_time)
{
	struct io ios[] = {{0, 1000}, {NS_PER_S, INT64_C(1) << 59}, {INT64_C(1) << 62, 1000}};
	struct stall_list list;
	struct error err;

	assert_ok(stalls_of_trace(&list, (struct trace){ios, COUNT_OF(ios)},
				  (struct owner_source){numbered_owner}, STALL_LIMIT_NS, &err));
	cr_assert_eq(list.count, 1);
	cr_assert_eq(list.stalls[0].worst_ns, INT64_C(1) << 59);
	free(list.stalls);
}

Test(stalls, they_are_put_in_words)
{
	struct stall stall = {.cause = CAUSE_WRITES, .victim_count = 2, .culprit_count = 1};

	stall.victims[0] = (struct stall_victim){
		{OWNER_PROCESS, "postgres", "/system.slice/postgresql.service"}, .delayed = 9012};
	stall.culprits[0] = (struct stall_culprit){
		{OWNER_PROCESS, "tar", "/system.slice/backup.service"},
		.op = IO_WRITE,
		.load = {1900, 1.9e9},
		.usual = {50, 47.5e6},
	};
	cr_assert_str_eq(stall_delayed(&stall).text, "postgresql, 9,012 +1");
	cr_assert_str_eq(stall_explanation(&stall).text,
			 "writes: backup.service (tar), 1.9 GB/s, 40x its usual");
	stall.cause = CAUSE_FLUSH;
	stall.culprits[0] = (struct stall_culprit){{OWNER_PROCESS, "sync"}, 0, IO_FLUSH, {1200}};
	cr_assert_str_eq(stall_explanation(&stall).text,
			 "flush: sync, 1,200 flushes/s, up from none");
}
