#include "bench/emussd/gc.h"
#include "tests/support/support.h"

static const struct gc_settings usual = {4 << 20, 20 * NS_PER_MS, 1500 * NS_PER_US, 0, 1};

Test(gc, writes_bring_on_a_stall_and_reads_do_not)
{
	struct gc gc;

	gc_init(&gc, &usual);
	for (int i = 0; i < 63; i++)
		cr_assert(gc_delay_ns(&gc, 65536, 0) == 0 && gc_delay_ns(&gc, 0, 0) == 0);
	cr_assert_eq(gc_delay_ns(&gc, 65536, 0), usual.latency_ns);
	cr_assert_eq(gc_delay_ns(&gc, 0, usual.lasts_ns - 1), usual.latency_ns);
	cr_assert_eq(gc_delay_ns(&gc, 0, usual.lasts_ns), 0);
}

static int64_t total_delay_ns(uint64_t seed)
{
	struct gc_settings settings = usual;
	struct gc gc;
	int64_t total_ns = 0;

	settings.jitter = 0.5;
	settings.seed = seed;
	gc_init(&gc, &settings);
	for (int64_t i = 0; i < 5000; i++)
		total_ns += gc_delay_ns(&gc, 65536, i * NS_PER_MS);
	return total_ns;
}

Test(gc, jitter_follows_the_seed)
{
	cr_assert(total_delay_ns(1) == total_delay_ns(1) && total_delay_ns(1) != total_delay_ns(2));
}
