/* Disks that answer in tens of microseconds, and verdicts that do not depend on a disk's speed. */
#include "tests/model/slowness/cases.h"

#define SEEDS 3

TestSuite(lasting_fast, .fini = finish);

static void begin_fast(size_t index, double service, double rate)
{
	begin(index);
	usual.disk.service = usual.disk.flush = service;
	usual.jobs[0].rate = rate;
}

/* A data-centre drive that reads in 80 us, and is not collecting garbage. */
static void begin_nvme(uint64_t seed, double iops)
{
	struct draw draw = draw_new(seed, 0, iops);

	begin(seed % COUNT_OF(ways));
	usual.disk = draw_data_centre_nvme(&draw, 80e-6);
	usual.disk.nvme.amplification = 1;
	usual.jobs[0] = (struct sim_job){IO_READ, 4096, 256, iops, seed % 2};
}

static size_t count_stalls(void)
{
	const struct stall *stalls;

	return watcher_stalls(sim.watcher, &stalls);
}

Test(lasting_fast, reads_that_go_from_117_to_616_us_are_sick_and_never_become_normal)
{
	in_every_way
	{
		begin_fast(way, 117e-6, 400);
		settle();
		next.disk.service = 616e-6;
		expect_sick(15);
		expect(go(next, 240), 0, CONDITION_SICK);
	}
}

Test(lasting_fast, the_slowness_is_the_true_ratio_of_the_two_latencies_that_are_given)
{
	in_every_way
	{
		const struct health_verdict *verdict;

		begin_fast(way, 100e-6, 30);
		settle();
		next.disk.slower = 18;
		double slowness = expect_sick(FOUND_S);
		cr_assert_float_eq(slowness, 18, 1.5, "way %zu: %g", way, slowness);
		verdict = &watcher_lasting(sim.watcher)->verdict;
		cr_assert_str_eq(verdict->op, "read");
		cr_assert_float_eq(verdict->latency_ns, 1800e3, 150e3);
		cr_assert_float_eq(verdict->usual_ns, 100e3, 8e3);
	}
}

Test(lasting_fast, ten_drives_that_fall_sick_in_four_ways_are_all_found)
{
	enum { SLOW_READS, BAD_DIE, LOST_CACHE, SLOW_FLUSHES };
	static const struct {
		int fault;
		double iops;
	} drives[] = {{SLOW_READS, 150},   {SLOW_READS, 5000},	{SLOW_READS, 100000},
		      {BAD_DIE, 1000},	   {BAD_DIE, 20000},	{LOST_CACHE, 150},
		      {LOST_CACHE, 5000},  {LOST_CACHE, 20000}, {SLOW_FLUSHES, 150},
		      {SLOW_FLUSHES, 5000}};

	for (size_t i = 0; i < COUNT_OF(drives); i++) {
		int fault = drives[i].fault;

		begin_nvme(i, drives[i].iops);
		usual.jobs[1] = (struct sim_job){IO_WRITE, 4096, 32, drives[i].iops / 10,
						 .sync_every = fault == SLOW_FLUSHES};
		go(usual, 30);
		next = usual;
		next.disk.slower_reads = fault == SLOW_READS ? 6 : 0;
		next.disk.nvme.bad_die = fault == BAD_DIE ? 8 * usual.disk.nvme.dies : 0;
		next.disk.nvme.write_through = fault == LOST_CACHE ? 700e-6 : 0;
		next.disk.flush = fault == SLOW_FLUSHES ? 3e-3 : 0;
		cr_expect_eq(go(next, 20).events, 1, "drive %zu", i);
	}
}

Test(lasting_fast, a_drive_that_begins_to_collect_garbage_is_at_its_limit)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		begin_nvme(seed, 500);
		usual.jobs[1] = (struct sim_job){IO_WRITE, 131072, 16};
		go(usual, 20);
		next = usual;
		next.disk.nvme.amplification = 6;
		next.disk.nvme.free_bytes = 0;
		expect(go(next, 60), 0, CONDITION_AT_LIMIT);
	}
}

Test(lasting_fast, so_is_one_that_can_no_longer_keep_up_with_a_paced_writer)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		begin_nvme(seed, 300);
		usual.disk.nvme.program_speed = 1e9;
		usual.jobs[1] = (struct sim_job){IO_WRITE, 1 << 20, 2, 200, true};
		settle();
		next.disk.nvme.program_speed = 150e6;
		expect(go(next, 120), 0, CONDITION_AT_LIMIT);
	}
}

Test(lasting_fast, rare_bursts_that_overflow_a_drives_buffer_are_no_sickness)
{
	begin_nvme(1, 20);
	usual.disk.nvme.program_speed = 150e6;
	usual.jobs[1] = (struct sim_job){IO_WRITE, 512 << 10, 1, 5};
	settle();
	next.jobs[1] = (struct sim_job){IO_WRITE, 512 << 10, 64, 40, .batch = 120};
	expect_nothing(300);
}

Test(lasting_fast, staying_awake_for_one_job_says_nothing_of_the_next)
{
	begin_fast(0, 80e-6, 5);
	settle();
	next.jobs[0].rate = 500;
	expect_nothing(5);
	next = usual;
	next.disk.rest = 0.1;
	next.disk.waking = 2e-3;
	expect_nothing(120);
}

Test(lasting_fast, heavy_writes_excuse_no_reads_that_are_far_slower_than_they_are)
{
	begin_nvme(1, 50);
	usual.disk.nvme.program_speed = 300e6;
	usual.jobs[1] = (struct sim_job){IO_WRITE, 1 << 20, 4};
	go(usual, 60);
	next = usual;
	next.disk.slower_reads = 1000;
	expect_sick(FOUND_S);
}

Test(lasting_fast, a_few_megabytes_of_small_writes_cannot_plead_garbage_collection)
{
	begin_fast(0, 100e-6, 0);
	usual.jobs[0] = (struct sim_job){IO_WRITE, 4096, 1, 1100};
	settle();
	next.disk.slower = 40;
	expect_sick(FOUND_S);
}

Test(lasting_fast, a_rest_that_grows_just_long_enough_for_sleep_is_no_sickness)
{
	begin_fast(0, 80e-6, 1 / 1.9);
	usual.disk.rest = 2;
	usual.disk.waking = 8e-3;
	go(usual, 200);
	next = usual;
	next.jobs[0].rate = 1 / 2.05;
	expect_nothing(600);
}

Test(lasting_fast, a_drive_that_begins_to_sleep_between_reads_is_neither_sick_nor_stalled)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		begin_nvme(seed, 500);
		usual.disk.nvme.wake[0] = 8e-3;
		usual.disk.nvme.wake[1] = 45e-3;
		settle();
		next.jobs[0].rate = seed < 2 ? 4 : 0.4;
		expect(go(next, 600), 0, CONDITION_HEALTHY);
		cr_assert_eq(count_stalls(), 0);
	}
}

Test(lasting_fast, a_drive_that_has_stayed_awake_through_such_rests_cannot_plead_sleep)
{
	begin_fast(0, 80e-6, 5);
	settle();
	next.disk.slower = 10;
	expect_sick(15);
}

Test(lasting_fast, a_writer_that_starts_to_flush_each_write_meets_no_sickness_in_a_slow_flush)
{
	for (int seen = 0; seen <= 1; seen++) {
		in_every_way
		{
			begin_fast(way, 100e-6, 200);
			usual.disk.flush = 8e-3;
			usual.disk.flush_blocks = true;
			usual.jobs[1] = (struct sim_job){IO_WRITE, 4096, 1, 100,
							 .sync_every = seen ? 200 : 0};
			settle();
			next.jobs[1].sync_every = 1;
			expect_nothing(120);
		}
	}
}

Test(lasting_fast, a_disk_that_freezes_for_two_seconds_in_five_is_held_sick)
{
	in_every_way
	{
		begin_fast(way, 100e-6, 500);
		settle();
		next.disk.freezes = true;
		next.disk.bout = 2;
		next.disk.period = 5;
		expect(go(next, 30), 1, CONDITION_SICK);
		expect(go(next, 300), 0, CONDITION_SICK);
	}
}

Test(lasting_fast, three_failures_are_sickness_however_seldom_the_reads_come)
{
	for (int gap_s = 10; gap_s <= 70; gap_s += 60) {
		begin_fast(0, 100e-6, 500);
		settle();
		next.jobs[0].rate = 1.0 / gap_s;
		next.disk.fail_share = 1;
		next.disk.fail = 50e-6;
		expect(go(next, 3 * gap_s + 3), 1, CONDITION_SICK);
		cr_assert_str_eq(basis(), "errors");
		for (int failure = 0; failure < 12; failure++)
			expect(go(next, gap_s + 1), 0, CONDITION_SICK);
	}
}

Test(lasting_fast, each_trial_that_finds_a_drained_disk_still_sick_doubles_the_wait_for_the_next)
{
	begin_fast(3, 100e-6, 500);
	settle();
	next.disk.slower = 20;
	expect_sick(FOUND_S);
	for (int wait_s = 60; wait_s <= 960; wait_s *= 2) {
		expect(go(idle, wait_s - 2), 0, CONDITION_SICK);
		expect(go(idle, 5), 0, CONDITION_UNPROVEN);
		expect(go(next, 5), 1, CONDITION_SICK);
	}
}

static bool is_paged(const struct sim_case *drawn)
{
	sim = case_simulate(drawn, NULL, &(struct case_times){0});
	bool paged = watcher_outcome(sim.watcher, 0).events > 0;

	finish();
	return paged;
}

/* A rest of a tenth of a second may bring a wake-up, so each job is kept busier than that. */
static bool may_rest(const struct sim_case *drawn)
{
	double before = 0, after = 0;

	for (size_t j = 0; j < SIM_JOBS; j++) {
		const struct sim_job *old = &drawn->before.jobs[j], *new = &drawn->after.jobs[j];

		before += old->depth && old->op == drawn->op
				  ? job_iops(&drawn->before.disk, old) / fmax(old->batch, 1)
				  : 0;
		after += new->depth &&new->op == drawn->op
				 ? job_iops(&drawn->after.disk, new) / fmax(new->batch, 1)
				 : 0;
	}
	return fmin(before, after) < 15;
}

/* The allowance for the host's noise does not scale, so a case that rests on it is not clear. */
static bool is_healthy_only_within_noise(const struct sim_case *drawn)
{
	struct sim_phase twin = drawn->after;

	twin.disk = drawn->before.disk;
	double now = case_mean_time(&drawn->after, IO_WRITE),
	       most = HEALTHY_TIMES * case_mean_time(&twin, IO_WRITE);
	return !drawn->sick && now > most && now < most + HEALTHY_PLUS;
}

Test(lasting_fast, a_disk_ten_times_slower_under_a_tenth_of_the_load_gets_the_same_verdict)
{
	size_t compared = 0;

	for (const struct kind *kind = kinds; kind < kinds + kind_count && !kind->hard; kind++) {
		for (uint64_t seed = 1; seed <= SEEDS; seed++) {
			struct sim_case drawn = kind_draw(kind, seed, 2000),
					scaled = case_scaled(drawn, 10);

			if (may_rest(&scaled) || is_healthy_only_within_noise(&drawn))
				continue;
			cr_expect_eq(is_paged(&drawn), is_paged(&scaled), "%s, seed %d", kind->name,
				     (int)seed);
			compared++;
		}
	}
	cr_assert_gt(compared, kind_count);
}
