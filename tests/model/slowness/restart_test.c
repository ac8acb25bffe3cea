/* What is known of a disk outlasts a restart and an upgrade. */
#include "model/slowness/old_baseline.h"
#include "tests/model/slowness/cases.h"

#define RELEASED "tests/release/state/disks/loop__emulated_ssd_7-0f8f7756-baseline.safetensors"

TestSuite(lasting_restart, .fini = finish);

static struct baseline_file stored;

static void resume(void)
{
	struct lasting *lasting = watcher_lasting(sim.watcher);

	memset(lasting, 0, sizeof(*lasting));
	lasting_init(lasting);
	lasting_resume(lasting, &stored.cost, &stored.usual, stored.sickness);
}

static void restart(void)
{
	const struct lasting *lasting = watcher_lasting(sim.watcher);
	struct error err;

	stored = (struct baseline_file){lasting->account.cost, lasting->account.usual};
	lasting_sickness(lasting, stored.sickness);
	assert_ok(baseline_save(&stored, "b", &err));
	assert_ok(baseline_load(&stored, "b", &err));
	resume();
}

Test(lasting_restart, a_stored_baseline_comes_back_whole_and_knows_a_disk_that_starts_sick)
{
	static struct cost learned;

	begin(2);
	usual.jobs[1] = (struct sim_job){IO_FLUSH, 0, 1, 40};
	settle();
	const struct time_account *account = &watcher_lasting(sim.watcher)->account;
	struct prices prices = account->prices;
	learned = account->cost;
	enter_scratch();
	restart();
	leave_scratch();
	cr_assert_arr_eq(&account->prices, &prices, sizeof(prices));
	for (size_t class = 0; class < IO_CLASSES; class ++)
		for (size_t level = 0; level < COST_LEVELS; level++)
			cr_assert_arr_eq(&stored.cost.cells[class][level],
					 &learned.cells[class][level],
					 offsetof(struct cost_cell, used_s));
	next.disk.slower = 5;
	expect_sick(FOUND_S);
}

Test(lasting_restart, a_restart_clears_no_drained_disk_and_accuses_no_well_one)
{
	enter_scratch();
	begin(2);
	settle();
	next.disk.slower = 8;
	expect_sick(FOUND_S);
	restart();
	expect(go(idle, 50), 0, CONDITION_SICK);
	expect(go(idle, 50), 0, CONDITION_UNPROVEN);
	restart();
	expect(go(idle, 100), 0, CONDITION_UNPROVEN);
	expect(go(usual, 10), 0, CONDITION_HEALTHY);
	go(idle, 1);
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
		double slowness = expect_sick(FOUND_S);
		restart();
		cr_assert_eq(lasting->verdict.condition, CONDITION_SICK);
		cr_assert_float_eq(lasting->verdict.ratio, slowness, 1e-3);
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

static void begin_from(const char *path, size_t index)
{
	struct error err;

	assert_ok(baseline_load(&stored, path, &err));
	begin(index);
	resume();
	next = usual;
}

Test(lasting_restart, a_disk_that_the_first_release_left_sick_is_sick_until_it_recovers)
{
	struct old_baseline old;
	struct error err;
	struct safetensors *file = safetensors_load(RELEASED, &err);

	assert_ok(old_baseline_get(&old, file, 1, &err));
	safetensors_free(file);
	old.event_open = 1;
	old_baseline_migrate(&old, &stored);
	begin(3);
	resume();
	cr_assert_eq(watcher_lasting(sim.watcher)->verdict.condition, CONDITION_SICK);
	usual.disk = (struct sim_disk){50e-6};
	cr_assert_eq(go(usual, 20).last.condition, CONDITION_HEALTHY);
}

/* The disk of that file took about 50 us, and 1.5 ms more in its frequent stalls. */
Test(lasting_restart, a_migrated_baseline_accuses_its_disk_only_if_it_has_changed)
{
	for (int sick = 0; sick <= 1; sick++) {
		begin_from(RELEASED, 3);
		next.disk =
			(struct sim_disk){sick ? 5e-3 : 50e-6, .tail_share = 0.1, .tail = 1.5e-3};
		expect(go(next, FOUND_S), sick, sick ? CONDITION_SICK : CONDITION_HEALTHY);
	}
}

/* That disk read in 100 us, and the release expected no less than 500 us of any disk. */
Test(lasting_restart, a_healthy_baseline_of_version_3_comes_to_know_how_quick_its_disk_is)
{
	begin_from("tests/release/6e48e3d/healthy-baseline.safetensors", 3);
	next.disk.service = 100e-6;
	expect(go(next, 30), 0, CONDITION_HEALTHY);
	next.disk.slower = 6;
	expect_sick(FOUND_S);
}

/* That disk had gone from 1 ms to 10 ms. */
Test(lasting_restart, a_sick_baseline_of_version_3_leaves_its_disk_sick_until_it_recovers)
{
	begin_from("tests/release/6e48e3d/sick-baseline.safetensors", 3);
	cr_assert(stored.event_open);
	cr_assert_eq(watcher_lasting(sim.watcher)->verdict.condition, CONDITION_SICK);
	cr_assert_float_eq(watcher_lasting(sim.watcher)->verdict.ratio, 9.5, 1.5);
	next.disk.slower = 10;
	double slowness = expect(go(next, 600), 1, CONDITION_SICK).slowness;
	cr_assert_float_eq(slowness, 9.5, 1.5);
	expect(go(usual, 20), 0, CONDITION_HEALTHY);
}
