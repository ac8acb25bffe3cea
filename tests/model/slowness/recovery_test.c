/* When a sick disk has recovered, and when nothing is known of it. */
#include "tests/model/slowness/cases.h"

TestSuite(lasting_recovery, .fini = finish);

Test(lasting_recovery, a_disk_that_recovers_and_goes_idle_ends)
{
	in_every_way
	{
		settle();
		next.disk.slower = 8;
		expect(go(next, FOUND_S), 1, CONDITION_SICK);
		go(usual, 2);
		expect(go(idle, 25), 0, CONDITION_HEALTHY);
	}
}

Test(lasting_recovery, a_drained_disk_is_unproven_until_reads_show_it_well_or_sick)
{
	in_every_way
	{
		settle();
		next.disk.slower = 8;
		expect_sick(FOUND_S);
		expect(go(idle, 50), 0, CONDITION_SICK);
		cr_assert_eq(expect(go(idle, 20), 0, CONDITION_UNPROVEN).slowness, 0);
		struct sim_phase writes = usual, trials = usual;
		writes.jobs[0].op = IO_WRITE;
		expect(go(writes, 1000), 0, CONDITION_UNPROVEN);
		expect(go(next, 5), 1, CONDITION_SICK);
		expect(go(writes, 110), 0, CONDITION_SICK);
		expect(go(writes, 20), 0, CONDITION_UNPROVEN);
		trials.jobs[0].rate = 1;
		expect(go(trials, 30), 0, CONDITION_HEALTHY);
	}
}

Test(lasting_recovery, a_disk_that_keeps_relapsing_stops_flapping)
{
	begin(0);
	settle();
	next.disk.slower = 8;
	next.disk.bout = 10;
	next.disk.period = 60;
	cr_assert_leq(go(next, 360).events, 4);
	expect(go(next, 600), 0, CONDITION_SICK);
	expect(go(usual, 120), 0, CONDITION_HEALTHY);
}

Test(lasting_recovery, a_reset_does_not_clear_a_disk_that_was_sick_before_it)
{
	begin(2);
	settle();
	next.disk.slower = 8;
	expect_sick(FOUND_S);
	expect(go(resetting, 100), 0, CONDITION_SICK);
	expect(go(idle, 100), 0, CONDITION_UNPROVEN);
}

Test(lasting_recovery, a_disk_that_hung_or_failed_before_it_had_a_baseline_can_recover)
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
			expect_sick(FOUND_S);
		}
	}
}

Test(lasting_recovery, more_load_on_a_sick_disk_is_no_recovery)
{
	begin(3);
	settle();
	next.disk.slower = 5;
	expect_sick(FOUND_S);
	next.jobs[0].rate *= 3;
	expect(go(next, 300), 0, CONDITION_SICK);
}

Test(lasting_recovery, a_disk_that_readers_avoid_is_not_cleared_by_the_rests_that_this_gives_it)
{
	begin(1);
	settle();
	next.disk.slower = 5;
	next.jobs[0].rate = 3;
	expect(go(next, 60), 1, CONDITION_SICK);
}

Test(lasting_recovery, lost_events_leave_a_sick_disk_as_it_was)
{
	begin(3);
	settle();
	next.disk.slower = 8;
	expect_sick(FOUND_S);
	next.losing = true;
	expect(go(next, 200), 0, CONDITION_SICK);
	next.jobs[0].depth = 0;
	expect(go(next, 100), 0, CONDITION_UNPROVEN);
}

Test(lasting_recovery, a_disk_that_was_sick_under_one_load_is_judged_afresh_under_another)
{
	begin(3);
	usual.jobs[0].sequential = true;
	settle();
	next.disk.slower = 20;
	expect_sick(FOUND_S);
	next = usual;
	next.jobs[0].sequential = false;
	expect(go(next, 90), 0, CONDITION_HEALTHY);
	next.disk.slower = 20;
	expect_sick(FOUND_S);
}

Test(lasting_recovery, a_backlog_at_the_cap_does_not_keep_a_disk_sick_that_has_recovered)
{
	begin(3);
	usual.disk.cap_iops = 300;
	settle();
	next.disk.slower = 20;
	expect_sick(FOUND_S);
	next = usual;
	next.jobs[0].rate = 0;
	expect(go(next, 90), 0, CONDITION_AT_LIMIT);
}
