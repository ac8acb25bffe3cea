#include <stdlib.h>

#include "tests/model/stall/expect.h"

Test(stall_causes, a_surge_of_each_op_is_blamed_on_its_owner)
{
	static const struct job surges[] = {
		{"noisy", IO_READ, 131072, .depth = 16},
		{"noisy", IO_WRITE, MIB, .depth = 8},
		{"noisy", IO_FLUSH, 0, .depth = 32},
		{"noisy", IO_DISCARD, 128 * MIB, .depth = 1},
	};

	for (const struct job *surge = surges; surge < surges + COUNT_OF(surges); surge++) {
		FOR_EACH_SEED (seed) {
			struct scene scene = usual_scene(seed);
			double from = 30 + 1.3 * (double)seed;

			scene.jobs[NEW_JOB] = *surge;
			scene.jobs[NEW_JOB].from = from;
			scene.jobs[NEW_JOB].until = from + 5;
			struct stall stall =
				expect_one(&scene, (enum stall_cause)surge->op, "noisy");
			expect_span(&stall, from, from + 5);
			cr_assert_eq(stall.culprits[0].pid, FIRST_JOB_PID + NEW_JOB);
			cr_assert_str_eq(stall.victims[0].owner.name, "database");
			cr_assert_eq(stall.victims[0].pid, FIRST_JOB_PID);
			cr_assert_float_eq((double)stall.victims[0].delayed, 1500, 200);
			cr_assert_not(stall.open);
			cr_assert_eq(stall.usual[IO_DISCARD].ios, 0);
		}
	}
}

Test(stall_causes, one_long_discard_is_blamed_though_the_disk_looks_frozen)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.discard_bytes_per_s = 700e6;
		scene.jobs[NEW_JOB] = (struct job){"fstrim",   IO_DISCARD, 2047U * MIB,
						   .depth = 1, .from = 41, .until = 41.1};
		cr_assert_gt(expect_one(&scene, CAUSE_DISCARDS, "fstrim").frozen_ns, NS_PER_S);
	}
}

Test(stall_causes, a_steady_neighbour_that_steps_up_is_blamed_with_its_usual)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.jobs[NEW_JOB] = (struct job){"backup", IO_WRITE, MIB, 10};
		scene.jobs[NEW_JOB + 1] =
			(struct job){"backup", IO_WRITE, MIB, .depth = 8, .from = 40, .until = 50};
		struct stall stall = expect_one(&scene, CAUSE_WRITES, "backup");
		cr_assert_float_eq(stall.culprits[0].usual.ios, 10, 2);
		cr_assert_float_eq(stall.culprits[0].load.bytes, 680e6, 70e6);
		cr_assert_eq(stall.culprits[0].pid, FIRST_JOB_PID + NEW_JOB + 1);
	}
}

/* A log like etcd's, which flushes each write, on a drive that reads in 80 us. */
static struct scene scene_with_a_log(uint64_t seed)
{
	return (struct scene){130,
			      2,
			      80e-6,
			      150e6,
			      200e-6,
			      .seed = seed,
			      .jobs = {{"etcd", IO_WRITE, 4096, 200}, {"etcd", IO_FLUSH, 0, 200}}};
}

static void expect_all_blamed_on(struct stall_list list, const char *culprit)
{
	for (const struct stall *stall = list.stalls; stall < list.stalls + list.count; stall++) {
		cr_assert_eq(stall->cause, CAUSE_WRITES, "%s", stall_explanation(stall).text);
		cr_assert_str_eq(stall->culprits[0].owner.name, culprit);
		cr_assert_eq(stall->victim_count, 1);
		cr_assert_str_eq(stall->victims[0].owner.name, "etcd");
	}
	free(list.stalls);
}

Test(stall_causes, each_burst_that_holds_a_commit_for_a_twentieth_of_a_second_is_a_stall)
{
	for (unsigned megabytes = 20; megabytes <= 60; megabytes += 20) {
		struct scene scene = scene_with_a_log(megabytes);

		scene.jobs[2] =
			(struct job){"noisy",	 IO_WRITE,     MIB,	    .depth = megabytes,
				     .from = 40, .until = 115, .every = 10, .lasts = 1e-3};
		struct stall_list list = stalls_of_scene(&scene);
		cr_assert_eq(list.count, 8, "%u MiB: %zu", megabytes, list.count);
		expect_all_blamed_on(list, "noisy");
	}
}

/* It writes 20 MiB twice a second, for 20 s at a time. */
Test(stall_causes, a_writer_that_comes_back_is_still_the_culprit_and_never_a_victim)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = scene_with_a_log(seed);

		for (int run = 0; run < 3; run++)
			scene.jobs[2 + run] = (struct job){"fio",
							   IO_WRITE,
							   MIB,
							   .depth = 20,
							   .from = 30 + 32 * run,
							   .until = 50 + 32 * run,
							   .every = 0.5,
							   .lasts = 1e-3};
		struct stall_list list = stalls_of_scene(&scene);
		cr_assert_eq(list.count, 3);
		expect_all_blamed_on(list, "fio");
	}
}

/* It began with the stall and is heavy enough, but then went on and did no harm. */
Test(stall_causes, split_evidence_is_unclear_and_names_its_suspect)
{
	struct scene scene = usual_scene(1);

	scene.channels = 64;
	scene.jobs[NEW_JOB] = (struct job){"backup", IO_WRITE, MIB, 1500, .from = 38};
	scene.faults[0] = (struct fault){SLOW, 40, 4, .latency = 20e-3};
	struct stall stall = expect_one(&scene, CAUSE_UNCLEAR, "backup");
	cr_assert(stall.parts.load_ns > 0 && stall.parts.device_ns > 0);
	cr_assert(strstr(stall_explanation(&stall).text, "unclear: the device, or else backup"));
}

Test(stall_causes, one_process_can_delay_the_others_of_its_owner)
{
	struct scene scene = usual_scene(1);

	scene.jobs[NEW_JOB] =
		(struct job){"database", IO_READ, 262144, .depth = 16, .from = 40, .until = 46};
	struct stall stall = expect_one(&scene, CAUSE_READS, "database");
	cr_assert_eq(stall.culprits[0].pid, FIRST_JOB_PID + NEW_JOB);
	cr_assert_eq(stall.victims[0].pid, FIRST_JOB_PID);
	cr_assert_lt(stall.victims[0].delayed, 2200, "its own reads were counted");
}

Test(stall_causes, thousands_of_short_processes_are_one_victim_or_culprit)
{
	struct scene scene = usual_scene(1);

	scene.jobs[0].forks = true;
	scene.jobs[NEW_JOB] = (struct job){"noisy",    IO_WRITE,    262144,	  .depth = 16,
					   .from = 40, .until = 45, .forks = true};
	struct stall stall = expect_one(&scene, CAUSE_WRITES, "noisy");
	cr_assert_str_eq(stall.victims[0].owner.name, "database");
	cr_assert_float_eq((double)stall.victims[0].delayed, 1500, 200);
}

/* The backlog that follows, a burst that coincides and a harmless newcomer all look like surges. */
Test(stall_causes, no_bystander_is_blamed_for_the_device)
{
	int unclear = 0;

	for (uint64_t seed = 1; seed <= 64; seed++) {
		struct scene scene = usual_scene(seed);
		double from = 35 + 0.25 * (double)(seed % 29), lasts = seed % 3 ? 2.5 : 0.8;

		scene.faults[0] = seed % 2 ? (struct fault){FREEZE, from, lasts}
					   : (struct fault){SLOW, from, lasts + 2, .latency = 2e-3};
		scene.jobs[NEW_JOB] =
			(struct job){"newcomer", seed % 4 < 2 ? IO_WRITE : IO_READ, 65536, 100,
				     .from = from - 0.1 * (double)(seed % 31)};
		struct stall stall = expect_only(&scene);
		unclear += stall.cause == CAUSE_UNCLEAR;
		cr_assert(stall.cause == CAUSE_DEVICE ||
				  (stall.cause == CAUSE_UNCLEAR && unclear <= 2),
			  "seed %d: %s", (int)seed, stall_explanation(&stall).text);
		expect_span(&stall, from, from + scene.faults[0].lasts);
		if (seed % 2)
			cr_assert_float_eq(seconds(stall.worst_ns), lasts, 0.05);
	}
}

/* It would pass for the cause on timing alone, but is too small a part of what the disk does. */
Test(stall_causes, a_light_newcomer_that_comes_and_goes_with_a_fault_is_not_blamed)
{
	for (uint64_t seed = 1; seed <= 24; seed++) {
		struct scene scene = usual_scene(seed);

		scene.faults[0] = seed % 2 ? (struct fault){FREEZE, 40, 3}
					   : (struct fault){SLOW, 40, 3, .latency = 2e-3};
		scene.jobs[NEW_JOB] = (struct job){"stream", IO_READ, 131072, 100};
		scene.jobs[NEW_JOB + 1] = (struct job){
			"newcomer", seed % 4 < 2 ? IO_WRITE : IO_READ,	    65536,
			60,	    .from = 40 - 0.2 * (double)(seed % 11), .until = 43.3};
		expect_one(&scene, CAUSE_DEVICE, NULL);
	}
}

Test(stall_causes, a_surge_that_outlasts_a_stall_by_a_second_did_not_cause_it)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.faults[0] = (struct fault){SLOW, 40, 4, .latency = 2e-3};
		scene.jobs[NEW_JOB] =
			(struct job){"newcomer", IO_READ, 65536, 200, .from = 40, .until = 45.1};
		expect_one(&scene, CAUSE_DEVICE, NULL);
	}
}

Test(stall_causes, a_light_newcomer_is_not_named_beside_the_culprit)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.jobs[NEW_JOB] =
			(struct job){"noisy", IO_WRITE, MIB, .depth = 8, .from = 40, .until = 45};
		scene.jobs[NEW_JOB + 1] =
			(struct job){"newcomer", IO_READ, 4096, 400, .from = 39, .until = 45};
		expect_one(&scene, CAUSE_WRITES, "noisy");
	}
}

Test(stall_causes, a_writer_that_fills_a_cache_is_blamed_though_it_is_then_slowed_to_its_usual)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.channels = 32;
		scene.jobs[NEW_JOB] = (struct job){"backup", IO_WRITE, 65536, 150};
		scene.jobs[NEW_JOB + 1] = (struct job){"backup",   IO_WRITE,   65536,
						       .depth = 1, .from = 38, .until = 45};
		scene.faults[0] = (struct fault){SLOW, 40, 5, .latency = 20e-3};
		expect_one(&scene, CAUSE_WRITES, "backup");
	}
}

Test(stall_causes, when_everyone_is_busier_no_one_is_blamed_for_the_cap)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.iops = 750;
		scene.jobs[3] = (struct job){"stream", IO_READ, 65536, 100};
		scene.jobs[NEW_JOB] =
			(struct job){"stream", IO_READ, 65536, 150, .from = 40, .until = 46};
		scene.jobs[NEW_JOB + 1] =
			(struct job){"database", IO_READ, 8192, 220, .from = 40, .until = 46};
		expect_one(&scene, CAUSE_LIMIT, NULL);
	}
}

Test(stall_causes, blips_just_before_a_surge_do_not_clear_it)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.faults[0] = (struct fault){FREEZE, 38, 0.2};
		scene.faults[1] = (struct fault){FREEZE, 39, 0.2};
		scene.jobs[NEW_JOB] =
			(struct job){"noisy", IO_WRITE, MIB, .depth = 8, .from = 40, .until = 43};
		expect_one(&scene, CAUSE_WRITES, "noisy");
	}
}

Test(stall_causes, the_backlog_of_a_short_freeze_is_no_limit)
{
	FOR_EACH_SEED (seed) {
		struct scene scene = usual_scene(seed);

		scene.jobs[NEW_JOB] = (struct job){"stream", IO_READ, 131072, 1500};
		scene.jobs[NEW_JOB + 1] = (struct job){"rare",	   IO_READ,	   4 * MIB,
						       .depth = 1, .from = 39.999, .until = 40};
		scene.faults[0] = (struct fault){SLOW, 39.9, 0.1, .latency = 1e-3};
		scene.faults[1] = (struct fault){FREEZE, 40, 0.95};
		expect_one(&scene, CAUSE_DEVICE, NULL);
	}
}

/* A flush whose completion was missed looks as if it were still in flight, at every blip. */
Test(stall_causes, a_past_flush_storm_is_not_blamed_for_a_freeze)
{
	struct scene scene = usual_scene(1);

	scene.seconds = 110;
	scene.jobs[NEW_JOB] =
		(struct job){"noisy", IO_FLUSH, 0, .depth = 32, .from = 40, .until = 45};
	scene.faults[0] = (struct fault){MISS_EVENTS, 42, 0.01};
	scene.faults[1] = (struct fault){FREEZE, 44.1, 0.02, 0.25};
	scene.faults[2] = (struct fault){FREEZE, 100, 3};
	struct stall_list list = stalls_of_scene(&scene);
	cr_assert_eq(list.count, 2);
	cr_assert_eq(list.stalls[0].cause, CAUSE_FLUSH);
	cr_assert_eq(list.stalls[1].cause, CAUSE_DEVICE, "%s",
		     stall_explanation(&list.stalls[1]).text);
	free(list.stalls);
}

/* A missed completion can look like one, when a flush is next to use its request. */
Test(stall_causes, a_stray_failover_does_not_hide_a_culprit)
{
	struct scene scene = usual_scene(1);

	scene.jobs[NEW_JOB] =
		(struct job){"noisy", IO_FLUSH, 0, .depth = 32, .from = 40, .until = 45};
	scene.faults[0] = (struct fault){FAIL_OVER, 42, 0.001};
	expect_one(&scene, CAUSE_FLUSH, "noisy");
}

Test(stall_causes, a_cap_errors_and_a_failover_are_named)
{
	struct scene scene = usual_scene(1);

	scene.faults[0] = (struct fault){FAIL, 40, 2};
	cr_assert_gt(expect_one(&scene, CAUSE_ERRORS, NULL).failed, 500);

	scene.faults[0] = (struct fault){FREEZE, 40, 2};
	scene.faults[1] = (struct fault){FAIL_OVER, 41.9, 0.101};
	expect_one(&scene, CAUSE_RESET, NULL);

	scene = usual_scene(1);
	scene.iops = 450;
	scene.jobs[3] = (struct job){"database", IO_READ, 8192, 200, .from = 40, .until = 46};
	scene.jobs[3].forks = scene.jobs[0].forks = true;
	expect_one(&scene, CAUSE_LIMIT, NULL);
}

Test(stall_causes, a_deeper_queue_on_a_busy_disk_is_not_the_devices_fault)
{
	struct scene scene = usual_scene(1);

	scene.channels = 1;
	scene.latency = 1e-3;
	scene.jobs[0] = (struct job){"reader", IO_READ, 4096, .depth = 1, .forks = true};
	scene.jobs[1] = scene.jobs[0];
	scene.jobs[1].depth = 31;
	scene.jobs[1].from = 40;
	scene.jobs[1].until = 50;
	scene.jobs[2].name = NULL;
	expect_one(&scene, CAUSE_LIMIT, NULL);
}
