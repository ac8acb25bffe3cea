/* What is known of a disk outlasts a restart and an upgrade. */
#include "model/slowness/baseline_file.h"
#include "tests/model/slowness/cases.h"

#define RELEASED "tests/release/state/disks/loop__emulated_ssd_7-0f8f7756-baseline.safetensors"

TestSuite(lasting_restart, .fini = finish);

Test(lasting_restart, a_stored_baseline_comes_back_whole_and_knows_a_disk_that_starts_sick)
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

Test(lasting_restart, a_restart_clears_no_drained_disk_and_accuses_no_well_one)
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

Test(lasting_restart, a_sick_disk_is_as_sick_after_a_restart_and_recovers_only_on_evidence)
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

Test(lasting_restart, a_parallel_drive_cannot_hide_behind_its_queue_after_a_restart)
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

Test(lasting_restart, a_disk_that_was_left_unresponsive_is_sick_until_it_has_answered_for_a_while)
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

Test(lasting_restart, a_disk_that_the_release_left_sick_is_sick_until_it_recovers)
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

/* The disk of that file took about 50 us, and 1.5 ms more in its frequent stalls. */
Test(lasting_restart, a_migrated_baseline_accuses_its_disk_only_if_it_has_changed)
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
