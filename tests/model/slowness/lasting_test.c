/* Which disks are sick. */
#include "tests/model/slowness/cases.h"

TestSuite(lasting, .fini = finish);

Test(lasting, an_evenly_slow_disk_is_found_in_seconds_and_never_becomes_normal)
{
	in_every_way
	{
		settle();
		next.disk.slower = 5;
		double slowness = expect_sick(FOUND_S);
		cr_assert(slowness > 3.5 && slowness < 8, "way %zu: %g", way, slowness);
		cr_assert_str_eq(basis(), "baseline");
		expect(go(next, 600), 0, CONDITION_SICK);
		next.disk.slower = 2.7;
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
		next.disk.slower = 7;
		expect_sick(15);
	}
}

Test(lasting, bouts_that_were_there_from_the_start_are_learned)
{
	in_every_way
	{
		usual.jobs[0].rate = 300;
		usual.disk.service = 200e-6;
		usual.disk.slower = 15;
		usual.disk.bout = 0.06;
		usual.disk.period = 0.3;
		settle();
		expect_nothing(300);
	}
}

Test(lasting, failures_count_while_events_are_lost_and_as_at_least_twentyfold)
{
	begin(3);
	usual.jobs[1] = (struct sim_job){IO_FLUSH, 0, 1, 0.1, true};
	settle();
	next.disk.fail_share = 1;
	next.disk.fail = 1e-3;
	next.losing = true;
	cr_assert_geq(expect_sick(FOUND_S), 20);
}

Test(lasting, a_disk_is_unknown_until_it_has_been_judged)
{
	begin(0);
	expect(go(idle, 100), 0, CONDITION_UNKNOWN);
	expect(go(usual, 5), 0, CONDITION_HEALTHY);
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
			expect_sick(flash ? FOUND_S : 20);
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
		expect_sick(FOUND_S);
		expect(go(waking, 1000), 0, CONDITION_UNPROVEN);
	}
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

Test(lasting, a_parallel_disk_cannot_hide_behind_the_queue_that_its_slowness_builds)
{
	begin(1);
	usual.disk.service = 0.5e-3;
	usual.jobs[0] = (struct sim_job){IO_READ, 4096, 1024, 12000};
	go(usual, 20);
	next = usual;
	next.disk.slower = 20;
	cr_assert_gt(expect(go(next, FOUND_S), 1, CONDITION_SICK).slowness, 15);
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

Test(lasting, one_that_was_always_slow_is_found_by_a_like_disk)
{
	static struct cost well;

	begin(0);
	settle();
	well = watcher_lasting(sim.watcher)->account.cost;
	begin(0);
	usual.disk.slower = 5;
	settle();
	cr_assert_float_eq(cost_log_slower(&watcher_lasting(sim.watcher)->account.cost, &well),
			   log(5), 0.1);
	watcher_settings(sim.watcher)->peer = &well;
	expect_sick(FOUND_S);
	cr_assert_str_eq(basis(), "peers");
	/* Nor does it help that its reader has always had all that it can give. */
	begin(0);
	usual.disk.slower = 30;
	next = usual;
	watcher_settings(sim.watcher)->peer = &well;
	expect_sick(FOUND_S);
	begin(0);
	watcher_settings(sim.watcher)->peer = &well;
	settle();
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
