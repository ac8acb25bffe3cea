/* The benchmark of slowness must draw what it says. No test here asks the agent. */
#include "bench/slowness/kinds.h"
#include "tests/support/support.h"

Test(slowness_bench, disks_and_rates_span_the_whole_range)
{
	double fastest = 1, slowest = 0, least = INFINITY, most = 0;
	const struct kind *kind = kinds;

	while (kind->sick)
		kind++;
	for (uint64_t seed = 1; seed <= 1000; seed++) {
		struct sim_phase phase = kind_draw(kind, seed, MOST_IOPS).before;
		double iops = job_iops(&phase.disk, &phase.jobs[0]);

		cr_assert(phase.seconds >= 30 && phase.seconds <= 60 && iops <= MOST_IOPS);
		fastest = fmin(fastest, phase.disk.service);
		slowest = fmax(slowest, phase.disk.service);
		least = fmin(least, iops);
		most = fmax(most, iops);
	}
	cr_assert(fastest < 11e-6 && slowest > 9e-3 && least < 6 && most > 400000);
}

Test(slowness_bench, an_even_slowdown_is_clearly_sick_and_stays_so_when_scaled)
{
	for (const struct kind *kind = kinds; kind < kinds + kind_count; kind++) {
		if (!kind->even)
			continue;
		struct sim_case drawn = kind_draw(kind, 1, 2000), scaled = case_scaled(drawn, 10);
		double usual = case_mean_time(&drawn.before, IO_READ);
		double scaled_usual = case_mean_time(&scaled.before, IO_READ);
		double slow = case_mean_time(&drawn.after, IO_READ);

		cr_expect_geq(slow, SICK_TIMES * usual + SICK_PLUS, "%s", kind->name);
		cr_expect_float_eq(scaled_usual / usual, 10, 2, "%s", kind->name);
		cr_expect_eq(scaled.after.seconds, drawn.after.seconds);
	}
}
