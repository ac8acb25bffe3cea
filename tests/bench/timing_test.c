#include "bench/emussd/timing.h"
#include "tests/support/support.h"

static const struct timed_io small = {0, 4096};

Test(timing, ios_queue_for_the_first_free_channel)
{
	struct timing timing;

	timing_init(&timing, &(struct timing_settings){.latency_ns = 100, .channels = 2}, 0);
	for (int64_t i = 0; i < 6; i++)
		cr_assert_eq(timing_due_ns(&timing, small, 0), 100 * (i / 2 + 1));
	cr_assert_eq(timing_due_ns(&timing, small, 1000), 1100);
}

Test(timing, size_adds_to_the_service_and_only_the_bus_is_shared)
{
	struct timing_settings settings = {.latency_ns = 100, .channel_speed = NS_PER_S};
	struct timing timing;

	timing_init(&timing, &settings, 0);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 4196);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 4196);
	timing_init(&timing, &(struct timing_settings){.bandwidth = NS_PER_S}, 0);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 4096);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 8192);
}

Test(timing, the_tail_has_its_share_and_differs_between_seeds)
{
	struct timing_settings one = {
		.latency_ns = 500, .tail_latency_ns = 5000, .tail_share = 0.02, .spread = 0.1};
	struct timing_settings other = one;
	int slow = 0, slow_on_both = 0;

	other.gc.seed = 2;
	for (uint64_t block = 0; block < 50000; block++) {
		struct timed_io io = {block * 4096, 4096};
		int64_t ns = timing_service_ns(&one, io);

		cr_assert((ns >= 450 && ns <= 550) || (ns >= 4500 && ns <= 5500));
		slow += ns > 1000;
		slow_on_both += ns > 1000 && timing_service_ns(&other, io) > 1000;
	}
	cr_assert(slow > 900 && slow < 1100 && slow_on_both < 50);
}

Test(timing, a_freeze_holds_what_is_in_service_and_what_arrives)
{
	struct timing timing;

	timing_init(&timing, &(struct timing_settings){.latency_ns = 100, .freeze = {40000, 3000}},
		    0);
	int64_t starts_ns = timing.freeze.starts_ns + 40000;
	cr_assert_eq(timing_due_ns(&timing, small, starts_ns - 101), starts_ns - 1);
	cr_assert_eq(timing_due_ns(&timing, small, starts_ns - 40), starts_ns + 3060);
	cr_assert_eq(timing_due_ns(&timing, small, starts_ns + 2000), starts_ns + 3100);
	cr_assert_eq(timing_due_ns(&timing, small, starts_ns + 3500), starts_ns + 3600);
}

Test(timing, jittered_freezes_keep_their_rate_and_are_independent_between_seeds)
{
	struct timing_settings settings = {.freeze = {40000, 3000, 0.25}};
	struct timing one, other;
	int frozen = 0, both = 0;

	timing_init(&one, &settings, 0);
	settings.gc.seed = 2;
	timing_init(&other, &settings, 0);
	for (int64_t ns = 0; ns < 100000000; ns += 1000) {
		bool held = timing_due_ns(&one, small, ns) > ns;

		frozen += held;
		both += held && timing_due_ns(&other, small, ns) > ns;
	}
	cr_assert(frozen > 7300 && frozen < 7700 && both > 400 && both < 750, "%d, %d", frozen,
		  both);
}
