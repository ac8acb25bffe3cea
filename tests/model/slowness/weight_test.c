/* A sick disk that a load balancer gives little to read. */
#include "agent/slowness/slowness.h"
#include "tests/model/slowness/cases.h"

TestSuite(lasting_weight, .fini = finish);

/* One second of a pool's reads, shared by weight between this disk and a healthy one. */
static unsigned balance(struct sim_phase phase, double pool_rate)
{
	const struct lasting *lasting = watcher_lasting(sim.watcher);
	unsigned weight = slowness_weight((struct slowness_state){
		.slow = lasting->verdict.condition == CONDITION_SICK, .verdict = lasting->verdict});

	phase.jobs[0].rate = pool_rate * weight / (weight + FULL_WEIGHT);
	go(phase, 1);
	return weight;
}

Test(lasting_weight, a_disk_at_the_least_weight_stays_lightly_loaded_and_is_seen_to_recover)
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
		for (; watcher_lasting(sim.watcher)->verdict.condition != CONDITION_HEALTHY &&
		       seconds < 999;
		     seconds++)
			balance(usual, pool_rates[i]);
		cr_assert_lt(seconds, 120, "%g reads a second", pool_rates[i]);
	}
}

/* Each of its few reads follows a rest, and is no slower than waking could explain. */
Test(lasting_weight,
     a_trickle_of_slow_reads_keeps_a_disk_sick_for_ten_minutes_and_clears_it_once_fast)
{
	for (int ending = 0; ending < 3; ending++) {
		begin(3);
		settle();
		next.disk.slower = 15;
		expect_sick(FOUND_S);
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

Test(lasting_weight, the_weight_of_a_sick_disk_does_not_flap_in_a_pool_that_is_little_used)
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
