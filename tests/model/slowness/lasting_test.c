/* Each case follows 40 s of health at 1 ms and 100 reads a second, unless it says otherwise. */
#include <math.h>

#include "agent/slowness/slowness.h"
#include "bench/slowness/kinds.h"
#include "model/slowness/baseline_file.h"
#include "tests/support/support.h"

#define RELEASED "tests/release/state/disks/loop__emulated_ssd_7-0f8f7756-baseline.safetensors"

/* How the disk serves and the load arrives should not matter, so most cases run in every way. */
struct way {
	unsigned channels, depth;
	bool paced;
};

static const struct way ways[] = {
	{1, 1, true}, {0, 1, false}, {1, 32, false}, {0, 32, true}, {8, 128, false}};

static struct simulator sim;
static struct sim_phase usual, next;
static size_t way;

static struct outcome go(struct sim_phase phase, int seconds)
{
	phase.seconds = seconds;
	return simulate(&sim, &phase);
}

static void finish(void)
{
	if (sim.watcher)
		simulator_free(&sim);
	sim.watcher = NULL;
}

static void begin(size_t index)
{
	finish();
	way = index;
	sim = simulator_new(index, false);
	usual = (struct sim_phase){
		.disk = {1e-3, 0.1, .channels = ways[way].channels, .flush = 1e-3, .discard = 1e-3},
		.jobs = {{IO_READ, 4096, ways[way].depth, 100, ways[way].paced}}};
}

#define in_every_way for (size_t w = 0; w < COUNT_OF(ways) && (begin(w), true); w++)

static void settle(void)
{
	struct outcome outcome = go(usual, 40);

	cr_assert_eq(outcome.events, 0, "way %zu", way);
	cr_assert_eq(outcome.last.condition, CONDITION_HEALTHY, "way %zu", way);
	next = usual;
}

static struct second expect(struct outcome outcome, int events, enum condition condition)
{
	cr_assert(outcome.events == events && outcome.last.condition == condition,
		  "way %zu: %d events, and %s at %g s", way, outcome.events,
		  condition_name(outcome.last.condition), sim.now);
	return outcome.last;
}

/* Within that time, and then as one event that goes on. Returns its slowness. */
static double expect_sick(int within_s)
{
	expect(go(next, within_s), 1, CONDITION_SICK);
	double slowness = expect(go(next, 130), 0, CONDITION_SICK).slowness;
	cr_assert(isfinite(slowness) && slowness > SLOW_RATIO, "way %zu: %g", way, slowness);
	return slowness;
}

static void expect_nothing(int seconds)
{
	struct outcome outcome = go(next, seconds);

	cr_assert_eq(outcome.events, 0, "way %zu, after %d s", way, outcome.delay_s);
}

static const char *basis(void)
{
	return watcher_lasting(sim.watcher)->basis;
}

static const struct sim_phase idle = {0};

TestSuite(lasting, .fini = finish);

Test(lasting, an_evenly_slow_disk_is_found_in_seven_seconds_and_never_becomes_normal)
{
	in_every_way
	{
		settle();
		next.disk.slower = 5;
		double slowness = expect_sick(7);
		cr_assert(slowness > 3.5 && slowness < 6.5, "way %zu: %g", way, slowness);
		cr_assert_str_eq(basis(), "baseline");
		expect(go(next, 600), 0, CONDITION_SICK);
		next.disk.slower = 2.2;
		expect(go(next, 60), 0, CONDITION_SICK);
		cr_assert_lt(expect(go(usual, 20), 0, CONDITION_HEALTHY).slowness, 1.3);
	}
}

Test(lasting, a_long_tail_that_was_always_there_neither_accuses_a_disk_nor_shields_it)
{
	in_every_way
	{
		usual.disk.tail_share = 0.03;
		usual.disk.tail = 50e-3;
		usual.disk.channels = 0;
		settle();
		expect_nothing(300);
		next.disk.slower = 4;
		expect_sick(15);
	}
}

Test(lasting, a_disk_is_unknown_until_it_has_been_judged)
{
	begin(0);
	expect(go(idle, 100), 0, CONDITION_UNKNOWN);
	expect(go(usual, 5), 0, CONDITION_HEALTHY);
}

Test(lasting, a_volume_at_its_cap_is_at_its_limit)
{
	static const double demands[] = {1.05, 1.5, 0}, credits_s[] = {0.1, 20};

	for (size_t i = 0; i < 2 * COUNT_OF(demands) * COUNT_OF(credits_s); i++) {
		bool by_bytes = i % 2;

		in_every_way
		{
			usual.disk.credit = credits_s[i / 2 % 2];
			usual.disk.cap_iops = by_bytes ? 0 : 300;
			usual.disk.cap_bytes = by_bytes ? 25e6 : 0;
			usual.jobs[0].bytes = by_bytes ? 131072 : 4096;
			usual.jobs[0].rate = by_bytes ? 17e6 / 131072 : 200;
			settle();
			next.jobs[0].rate = demands[i / 4] * (by_bytes ? 25e6 / 131072 : 300);
			next.jobs[0].depth = usual.jobs[0].depth < 8 ? usual.jobs[0].depth : 8;
			if (demands[i / 4] == 1.05)
				expect_nothing(120);
			else
				expect(go(next, 90), 0, CONDITION_AT_LIMIT);
			expect(go(usual, 10), 0, CONDITION_HEALTHY);
		}
	}
}

Test(lasting, a_few_large_ios_are_enough_to_tell_a_cap_from_sickness)
{
	for (int sick = 0; sick <= 1; sick++) {
		in_every_way
		{
			usual.jobs[0].bytes = 1 << 20;
			usual.jobs[0].rate = 17;
			usual.disk.cap_bytes = 25 << 20;
			usual.disk.credit = 0.5;
			settle();
			next.jobs[0].rate = sick ? 17 : 50;
			next.disk.slower = sick ? 100 : 1;
			expect(go(next, 60), sick, sick ? CONDITION_SICK : CONDITION_AT_LIMIT);
		}
	}
}

Test(lasting, the_ordinary_load_is_not_the_peaks_of_a_light_one)
{
	begin(1);
	usual.jobs[0].rate = 15;
	go(usual, 3600);
	cr_assert_float_eq(exp2f(watcher_lasting(sim.watcher)->usual.load.log_ordinary[RATE_IOS]),
			   16, 2);
}

Test(lasting, a_collapse_from_the_limit_is_sickness_even_above_the_ordinary_load)
{
	begin(2);
	usual.disk.service = 0.5e-3;
	usual.jobs[0].rate = 25;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 30), 0, CONDITION_AT_LIMIT);
	next.disk.slower = 30;
	expect_sick(10);
}

Test(lasting, bursts_that_wait_for_tokens_are_not_sickness)
{
	begin(3);
	usual.disk.cap_iops = 200;
	usual.disk.credit = 0.1;
	settle();
	next.jobs[0].batch = 300;
	expect_nothing(300);
}

Test(lasting, a_long_tail_does_not_hide_that_one_reader_has_met_the_cap)
{
	begin(0);
	usual.disk.cap_iops = 300;
	usual.disk.credit = 0.2;
	usual.disk.tail_share = 0.04;
	usual.disk.tail = 30e-3;
	usual.jobs[0].rate = 200;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 60), 0, CONDITION_AT_LIMIT);
}

Test(lasting, a_volume_that_is_little_used_may_run_out_of_credit_too)
{
	begin(3);
	usual.disk.cap_iops = 100;
	usual.disk.credit = 300;
	usual.jobs[0].rate = 5;
	settle();
	next.jobs[0].rate = 800;
	expect(go(next, 120), 0, CONDITION_AT_LIMIT);
}

Test(lasting, hours_at_the_cap_do_not_make_it_sickness_or_hide_one)
{
	begin(3);
	usual.disk.cap_iops = 150;
	settle();
	next.jobs[0].rate = 0;
	expect(go(next, 2 * 3000), 0, CONDITION_AT_LIMIT);
	next.disk.cap_iops = 50;
	expect_sick(10);
}

Test(lasting, a_flat_rate_below_the_usual_load_is_no_cap)
{
	in_every_way
	{
		settle();
		next.disk.cap_iops = 90;
		expect_sick(10);
	}
}

Test(lasting, a_trickle_at_the_start_does_not_make_the_usual_load_look_like_a_cap)
{
	in_every_way
	{
		next = usual;
		next.jobs[0].rate = 5;
		go(next, 30);
		settle();
		next.disk.slower = 20;
		expect_sick(10);
	}
}

Test(lasting, flash_that_turns_from_sequential_to_random_is_not_sick)
{
	in_every_way
	{
		usual.disk.service = 50e-6;
		usual.jobs[0].sequential = true;
		settle();
		next.disk.service = 0.7e-3;
		next.jobs[0].sequential = false;
		expect(go(next, 120), 0, CONDITION_HEALTHY);
	}
}

Test(lasting, nor_is_it_when_that_fills_the_queue_of_a_drive_that_serves_one_at_a_time)
{
	for (int seen = 0; seen <= 1; seen++) {
		begin(2);
		usual.jobs[0] = (struct sim_job){IO_READ, 4096, 8, 3000, .sequential = true};
		struct sim_phase random = usual;
		random.disk.service = 0.9e-3;
		random.jobs[0].sequential = false;
		usual.disk.service = 100e-6;
		settle();
		next = random;
		next.jobs[0].rate = 100;
		expect_nothing(2 * seen);
		next = random;
		expect_nothing(120);
		next.disk.slower = 5;
		expect_sick(10);
	}
}

Test(lasting, a_disk_that_recovers_and_goes_idle_ends)
{
	in_every_way
	{
		settle();
		next.disk.slower = 8;
		expect(go(next, 10), 1, CONDITION_SICK);
		go(usual, 2);
		expect(go(idle, 25), 0, CONDITION_HEALTHY);
	}
}

Test(lasting, a_drained_disk_is_unproven_until_reads_show_it_well_or_sick)
{
	in_every_way
	{
		settle();
		next.disk.slower = 8;
		expect_sick(8);
		expect(go(idle, 50), 0, CONDITION_SICK);
		cr_assert_eq(expect(go(idle, 20), 0, CONDITION_UNPROVEN).slowness, 0);
		struct sim_phase writes = usual, trials = usual;
		writes.jobs[0].op = IO_WRITE;
		expect(go(writes, 1000), 0, CONDITION_UNPROVEN);
		expect(go(next, 5), 1, CONDITION_SICK);
		expect(go(writes, 70), 0, CONDITION_UNPROVEN);
		trials.jobs[0].rate = 1;
		expect(go(trials, 30), 0, CONDITION_HEALTHY);
	}
}

Test(lasting, bouts_of_slowness_are_one_long_event)
{
	static const double bouts[][2] = {{3, 5}, {50, 60}};

	for (size_t i = 0; i < COUNT_OF(bouts); i++) {
		in_every_way
		{
			settle();
			next.disk.slower = 50;
			next.disk.bout = bouts[i][0];
			next.disk.period = bouts[i][1];
			struct outcome outcome = go(next, 300);
			expect(outcome, 1, CONDITION_SICK);
			cr_assert_lt(outcome.delay_s, 20);
		}
	}
}

Test(lasting, a_disk_that_keeps_relapsing_stops_flapping)
{
	begin(0);
	settle();
	next.disk.slower = 8;
	next.disk.bout = 10;
	next.disk.period = 60;
	cr_assert_leq(go(next, 240).events, 4);
	expect(go(next, 600), 0, CONDITION_SICK);
	expect(go(usual, 120), 0, CONDITION_HEALTHY);
}

Test(lasting, frozen_for_nine_seconds_in_ten_is_sick)
{
	in_every_way
	{
		settle();
		next.disk.freezes = true;
		next.disk.bout = 9;
		next.disk.period = 10;
		expect_sick(20);
	}
}

Test(lasting, a_slow_tail_is_sick)
{
	in_every_way
	{
		settle();
		next.disk.tail_share = 0.15;
		next.disk.tail = 0.1;
		expect_sick(12);
	}
}

Test(lasting, slow_or_hung_flushes_are_sick_whether_or_not_any_were_seen_before)
{
	for (int i = 0; i < 4; i++) {
		in_every_way
		{
			usual.jobs[1] = (struct sim_job){IO_WRITE, 4096, 1, 10};
			usual.jobs[2] = (struct sim_job){IO_FLUSH, 0, i < 2, 10};
			settle();
			next.jobs[2].depth = 1;
			next.disk.flush = i % 2 ? 0.5 : 1e4;
			expect_sick(20);
		}
	}
}

Test(lasting, a_hung_disk_is_sick_with_a_finite_slowness_even_with_no_baseline)
{
	for (int settled = 0; settled <= 1; settled++) {
		begin(2);
		next = usual;
		if (settled)
			settle();
		next.disk.service = 1e4;
		cr_assert_gt(expect_sick(settled ? 15 : 35), 1000);
		cr_assert_str_eq(basis(), "stall");
	}
}

static const struct sim_phase resetting = {.resetting = true};

Test(lasting, a_disk_that_stays_unresponsive_is_sick_until_it_answers_with_or_without_io)
{
	for (int used = 0; used <= 1; used++) {
		begin(2);
		if (used)
			settle();
		next = resetting;
		cr_assert_gt(expect_sick(13), 1000);
		cr_assert_str_eq(basis(), "stall");
		expect(go(used ? usual : idle, 20), 0,
		       used ? CONDITION_HEALTHY : CONDITION_UNKNOWN);
	}
}

Test(lasting, a_short_reset_is_a_hiccup_but_one_after_another_is_one_event)
{
	int events = 0;

	begin(2);
	settle();
	for (int i = 0; i < 5; i++) {
		expect(go(resetting, 10), 0, CONDITION_HEALTHY);
		expect(go(usual, 60), 0, CONDITION_HEALTHY);
	}
	for (int i = 0; i < 20; i++)
		events += go(resetting, 8).events + go(usual, 3).events;
	cr_assert_eq(events, 1);
}

Test(lasting, a_reset_does_not_clear_a_disk_that_was_sick_before_it)
{
	begin(2);
	settle();
	next.disk.slower = 8;
	expect_sick(8);
	expect(go(resetting, 100), 0, CONDITION_SICK);
	expect(go(idle, 100), 0, CONDITION_UNPROVEN);
}

Test(lasting, a_disk_that_hung_or_failed_before_it_had_a_baseline_can_recover)
{
	for (int fails = 0; fails <= 1; fails++) {
		in_every_way
		{
			next = usual;
			next.disk.fail_share = fails;
			next.disk.fail = 1e-3;
			sim.ready = fails ? 0 : 40;
			expect(go(next, 39), 1, CONDITION_SICK);
			expect(go(usual, 60), 0, CONDITION_HEALTHY);
			next = usual;
			next.disk.slower = 8;
			expect_sick(10);
		}
	}
}

Test(lasting, small_discards_do_not_hide_slowness)
{
	in_every_way
	{
		usual.jobs[1] = (struct sim_job){IO_DISCARD, 4096, 1, 15};
		settle();
		next.disk.slower = 23;
		expect_sick(15);
	}
}

Test(lasting, a_disk_that_is_always_discarding_still_gets_a_baseline)
{
	begin(3);
	usual.jobs[1] = (struct sim_job){IO_DISCARD, 4096, 4, 80};
	settle();
	next.disk.slower_reads = 50;
	expect_sick(15);
}

Test(lasting, four_iops_are_enough_whether_or_not_the_load_was_higher)
{
	for (int was_low = 0; was_low <= 1; was_low++) {
		in_every_way
		{
			usual.jobs[0].rate = was_low ? 4 : 100;
			settle();
			next.jobs[0].rate = 4;
			next.disk.service = 0.1;
			expect_sick(60);
		}
	}
}

Test(lasting, failing_io_is_sick_however_quickly_it_fails)
{
	for (int quickly = 0; quickly <= 1; quickly++) {
		in_every_way
		{
			settle();
			next.disk.fail_share = 1;
			next.disk.fail = quickly ? 20e-6 : 1;
			expect_sick(20);
			cr_assert(!quickly || strcmp(basis(), "errors") == 0);
		}
	}
}

Test(lasting, what_rotates_is_learned_from_how_it_serves_scattered_reads)
{
	for (int flash = 0; flash <= 1; flash++) {
		in_every_way
		{
			watcher_settings(sim.watcher)->rotational = true;
			usual.disk.service = 0.3e-3;
			usual.disk.channels = flash ? usual.disk.channels : 1;
			usual.jobs[0].sequential = !flash;
			settle();
			next.jobs[0].sequential = false;
			next.disk.service = 12e-3;
			if (!flash) {
				expect_nothing(120);
				next.disk.slower = 8;
			}
			expect_sick(flash ? 8 : 20);
		}
	}
}

Test(lasting, a_heavier_workload_is_not_a_sick_disk)
{
	static const struct sim_job jobs[] = {
		{IO_READ, 4096, 64, 2000}, /* a deeper queue */
		{IO_READ, 4096, 256, 100, .batch = 100},
		{IO_READ, 1 << 20, 8},		   /* a backup */
		{IO_WRITE, 1 << 20, 32},	   /* a restore */
		{IO_FLUSH, 0, 1},		   /* fsync without pause */
		{IO_DISCARD, 1 << 28, 1, 6, true}, /* fstrim */
	};

	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		in_every_way
		{
			usual.disk.speed = 300e6;
			usual.disk.discard_speed = 2e9;
			usual.disk.flush = 15e-3;
			settle();
			next.jobs[1] = jobs[i];
			expect_nothing(30);
			expect(go(usual, 10), 0, CONDITION_HEALTHY);
		}
	}
}

Test(lasting, a_disk_so_busy_that_even_a_short_queue_is_slow_is_not_sick)
{
	begin(3);
	settle();
	next.jobs[0].rate *= 4;
	next.disk.slower = 3.5;
	expect_nothing(900);
}

Test(lasting, mkfs_may_hold_a_disk_for_many_seconds)
{
	in_every_way
	{
		settle();
		next.disk.discard_speed = 2e8;
		next.jobs[1] = (struct sim_job){IO_DISCARD, 3U << 30, 1, 1, true};
		expect_nothing(1);
		expect(go(usual, 40), 0, CONDITION_HEALTHY);
	}
}

Test(lasting, more_load_on_a_sick_disk_is_no_recovery)
{
	begin(3);
	settle();
	next.disk.slower = 5;
	expect_sick(7);
	next.jobs[0].rate *= 3;
	expect(go(next, 300), 0, CONDITION_SICK);
}

Test(lasting, waking_from_rest_neither_accuses_a_disk_nor_clears_it)
{
	static const double rests[][2] = {{0.2, 0.05}, {2, 0.3}, {100, 15}};

	for (size_t i = 0; i < COUNT_OF(rests); i++) {
		begin(3);
		settle();
		struct sim_phase waking = usual;
		waking.disk.rest = 0.1;
		waking.disk.waking = rests[i][1];
		waking.jobs[0].rate = 1 / (rests[i][0] + rests[i][1]);
		expect(go(waking, 1000), 0, CONDITION_HEALTHY);
		next.disk.slower = 8;
		expect_sick(8);
		expect(go(waking, 1000), 0, CONDITION_UNPROVEN);
	}
}

Test(lasting, a_disk_that_readers_avoid_is_not_cleared_by_the_rests_that_this_gives_it)
{
	begin(1);
	settle();
	next.disk.slower = 5;
	next.jobs[0].rate = 3;
	expect(go(next, 60), 1, CONDITION_SICK);
}

Test(lasting, a_hiccup_is_not_sickness_even_to_an_agent_that_is_starved_or_loses_events)
{
	for (int i = 0; i < 6; i++) {
		in_every_way
		{
			settle();
			next.disk.freezes = i % 2;
			next.disk.slower = 50;
			next.disk.bout = i % 2 ? 5 : 3;
			next.disk.period = 60;
			next.starved = i / 2 == 1;
			next.losing = i / 2 == 2;
			expect_nothing(180);
		}
	}
}

Test(lasting, lost_events_leave_a_sick_disk_as_it_was)
{
	begin(3);
	settle();
	next.disk.slower = 8;
	expect_sick(8);
	next = usual;
	next.losing = true;
	expect(go(next, 200), 0, CONDITION_SICK);
}

Test(lasting, a_parallel_disk_cannot_hide_behind_the_queue_that_its_slowness_builds)
{
	begin(1);
	usual.disk.service = 0.5e-3;
	usual.jobs[0] = (struct sim_job){IO_READ, 4096, 1024, 12000};
	go(usual, 10);
	next = usual;
	next.disk.slower = 20;
	cr_assert_gt(expect(go(next, 9), 1, CONDITION_SICK).slowness, 15);
}

Test(lasting, slow_decay_is_not_taken_for_the_new_normal)
{
	begin(0);
	usual.jobs[0].rate = 30;
	settle();
	int events = 0;
	for (int minute = 1; minute <= 100; minute++) {
		next.disk.slower = 1 + 0.06 * minute;
		events += go(next, 60).events;
	}
	cr_assert_eq(events, 1);
}

Test(lasting, a_few_slow_reads_are_judged_among_many_healthy_writes)
{
	begin(3);
	usual.jobs[2] = (struct sim_job){IO_WRITE, 4096, 8, 500};
	settle();
	next.jobs[0].rate = 4;
	next.disk.slower_reads = 8;
	expect_sick(30);
	next.disk.slower_reads = 0;
	expect(go(next, 40), 0, CONDITION_HEALTHY);
}

Test(lasting, one_that_was_always_slow_is_found_by_its_peers_and_does_not_taint_them)
{
	struct baseline well, slow, typical;

	begin(0);
	settle();
	well = watcher_lasting(sim.watcher)->usual;
	begin(0);
	usual.disk.slower = 5;
	settle();
	slow = watcher_lasting(sim.watcher)->usual;
	baseline_of_peers(&typical, (const struct baseline *[]){&well, &well, &slow}, 3);
	watcher_settings(sim.watcher)->peers = &typical;
	expect_sick(8);
	cr_assert_str_eq(basis(), "peers");
	begin(0);
	watcher_settings(sim.watcher)->peers = &typical;
	settle();
}

Test(lasting, a_stored_baseline_comes_back_whole_and_knows_a_disk_that_starts_sick)
{
	struct baseline_file stored;
	struct error err;

	begin(2);
	usual.jobs[1] = (struct sim_job){IO_FLUSH, 0, 1, 40};
	settle();
	const struct baseline *learned = &watcher_lasting(sim.watcher)->usual;
	enter_scratch();
	assert_ok(baseline_save(&(struct baseline_file){*learned, .event_open = true}, "b", &err));
	assert_ok(baseline_load(&stored, "b", &err));
	leave_scratch();
	baseline_migrate(&stored);
	cr_assert(stored.event_open);
	cr_assert_arr_eq(&stored.usual, learned, sizeof(*learned));
	begin(2);
	watcher_lasting(sim.watcher)->usual = stored.usual;
	next.disk.slower = 5;
	expect_sick(8);
}

static void restart(void)
{
	struct lasting *lasting = watcher_lasting(sim.watcher);
	struct baseline_file stored = {lasting->usual, lasting_sickness(lasting)};
	struct error err;

	assert_ok(baseline_save(&stored, "b", &err));
	assert_ok(baseline_load(&stored, "b", &err));
	*lasting = (struct lasting){0};
	lasting_resume(lasting, &stored.usual, &stored.sickness);
}

Test(lasting, a_restart_clears_no_drained_disk_and_accuses_no_well_one)
{
	enter_scratch();
	begin(2);
	settle();
	next.disk.slower = 8;
	expect_sick(8);
	restart();
	expect(go(idle, 50), 0, CONDITION_SICK);
	expect(go(idle, 50), 0, CONDITION_UNPROVEN);
	restart();
	expect(go(idle, 100), 0, CONDITION_UNPROVEN);
	expect(go(usual, 10), 0, CONDITION_HEALTHY);
	restart();
	expect(go(idle, 10), 0, CONDITION_UNKNOWN);
	leave_scratch();
}

Test(lasting, a_sick_disk_is_as_sick_after_a_restart_and_recovers_only_on_evidence)
{
	enter_scratch();
	in_every_way
	{
		const struct lasting *lasting = watcher_lasting(sim.watcher);

		settle();
		next.disk.slower = 8;
		double slowness = expect_sick(8);
		restart();
		cr_assert_eq(lasting->condition, CONDITION_SICK);
		cr_assert_float_eq(lasting->ratio, slowness, 1e-3);
		cr_assert_str_eq(basis(), "baseline");
		expect(go(next, 60), 0, CONDITION_SICK);
		restart();
		expect(go(usual, 8), 0, CONDITION_SICK);
		expect(go(usual, 12), 0, CONDITION_HEALTHY);
	}
	leave_scratch();
}

Test(lasting, a_parallel_drive_cannot_hide_behind_its_queue_after_a_restart)
{
	enter_scratch();
	begin(1);
	usual.jobs[0] = (struct sim_job){IO_READ, 4096, 256, 2000};
	settle();
	next.disk.slower = 6;
	expect(go(next, 15), 1, CONDITION_SICK);
	restart();
	expect(go(next, 60), 0, CONDITION_SICK);
	leave_scratch();
}

Test(lasting, a_disk_that_was_left_unresponsive_is_sick_until_it_has_answered_for_a_while)
{
	enter_scratch();
	begin(0);
	settle();
	expect(go(resetting, 20), 1, CONDITION_SICK);
	restart();
	cr_assert_str_eq(basis(), "stall");
	expect(go(resetting, 100), 0, CONDITION_SICK);
	restart();
	expect(go(idle, 5), 0, CONDITION_SICK);
	expect(go(idle, 15), 0, CONDITION_UNKNOWN);
	leave_scratch();
}

Test(lasting, a_disk_that_the_release_left_sick_is_sick_until_it_recovers)
{
	struct baseline_file stored;
	struct error err;

	assert_ok(baseline_load(&stored, RELEASED, &err));
	stored.event_open = true;
	baseline_migrate(&stored);
	begin(3);
	lasting_resume(watcher_lasting(sim.watcher), &stored.usual, &stored.sickness);
	cr_assert_eq(watcher_lasting(sim.watcher)->condition, CONDITION_SICK);
	usual.disk = (struct sim_disk){50e-6};
	cr_assert_eq(go(usual, 20).last.condition, CONDITION_HEALTHY);
}

/* One second of a pool's reads, shared by weight between this disk and a healthy one. */
static unsigned balance(struct sim_phase phase, double pool_rate)
{
	const struct lasting *lasting = watcher_lasting(sim.watcher);
	unsigned weight = slowness_weight((struct slowness_state){
		.slow = lasting->condition == CONDITION_SICK, .ratio = lasting->ratio});

	phase.jobs[0].rate = pool_rate * weight / (weight + FULL_WEIGHT);
	go(phase, 1);
	return weight;
}

Test(lasting, a_disk_at_the_least_weight_stays_lightly_loaded_and_is_seen_to_recover)
{
	static const double pool_rates[] = {20, 200, 2000};

	for (size_t i = 0; i < COUNT_OF(pool_rates); i++) {
		unsigned least = FULL_WEIGHT, sum = 0;
		int seconds = 0;

		begin(3);
		usual.jobs[0] = (struct sim_job){IO_READ, 4096, 256, pool_rates[i] / 2};
		settle();
		next.disk.slower = 300;
		for (int s = 0; s < 600; s++) {
			unsigned weight = balance(next, pool_rates[i]);

			least = weight < least ? weight : least;
			sum += weight;
		}
		cr_assert_eq(least, LEAST_WEIGHT);
		cr_assert_lt(sum / 600.0, 5, "%g reads a second", pool_rates[i]);
		for (;
		     watcher_lasting(sim.watcher)->condition != CONDITION_HEALTHY && seconds < 999;
		     seconds++)
			balance(usual, pool_rates[i]);
		cr_assert_lt(seconds, 120, "%g reads a second", pool_rates[i]);
	}
}

/* Each of its few reads follows a rest, and is no slower than waking could explain. */
Test(lasting, a_trickle_of_slow_reads_keeps_a_disk_sick_for_ten_minutes_and_clears_it_once_fast)
{
	for (int ending = 0; ending < 3; ending++) {
		begin(3);
		settle();
		next.disk.slower = 15;
		expect_sick(8);
		next.jobs[0].rate = 0.5;
		expect(go(next, 500), 0, CONDITION_SICK);
		if (ending == 0) {
			expect(go(next, 200), 0, CONDITION_UNPROVEN);
		} else if (ending == 1) {
			expect(go(idle, 65), 0, CONDITION_UNPROVEN);
		} else {
			next.disk = usual.disk;
			expect(go(next, 90), 0, CONDITION_HEALTHY);
		}
	}
}

Test(lasting, the_weight_of_a_sick_disk_does_not_flap_in_a_pool_that_is_little_used)
{
	begin(2);
	usual.jobs[0] = (struct sim_job){IO_READ, 4096, 256, 2.5};
	go(usual, 100);
	next = usual;
	next.disk.slower = 15;
	expect(go(next, 40), 1, CONDITION_SICK);
	for (int s = 0; s < 900; s++)
		cr_assert_lt(balance(next, 5), 20, "after %d s", s);
}

/* The disk of that file took about 50 us, and 1.5 ms more in its frequent stalls. */
Test(lasting, a_migrated_baseline_accuses_its_disk_only_if_it_has_changed)
{
	struct baseline_file stored;
	struct error err;

	assert_ok(baseline_load(&stored, RELEASED, &err));
	baseline_migrate(&stored);
	for (int sick = 0; sick <= 1; sick++) {
		begin(3);
		watcher_lasting(sim.watcher)->usual = stored.usual;
		next = usual;
		next.disk =
			(struct sim_disk){sick ? 5e-3 : 50e-6, .tail_share = 0.1, .tail = 1.5e-3};
		expect(go(next, 10), sick, sick ? CONDITION_SICK : CONDITION_HEALTHY);
	}
}

Test(lasting, random_cases_of_each_kind_are_judged_rightly)
{
	for (const struct kind *kind = kinds; kind < kinds + kind_count && !kind->hard; kind++) {
		size_t first;

		sim = kind_simulate(kind, 1, &first);
		cr_expect_eq(watcher_outcome(sim.watcher, 0).events, kind->sick, "%s", kind->name);
		finish();
	}
}
