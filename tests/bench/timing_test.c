#include "bench/emussd/control.h"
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

Test(timing, a_flush_or_a_timed_discard_has_the_drive_to_itself)
{
	struct timing_settings settings = {
		.latency_ns = 100, .channels = 4, .flush_ns = 1000, .discard_speed = NS_PER_S};
	struct timing timing;

	timing_init(&timing, &settings, 0);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 100);
	cr_assert_eq(timing_flush_due_ns(&timing, false, 10), 1100);
	cr_assert_eq(timing_due_ns(&timing, small, 20), 1200);
	cr_assert_eq(timing_discard_due_ns(&timing, 5000, 30), 6200);
	cr_assert_eq(timing_due_ns(&timing, small, 40), 6300);
}

Test(timing, an_untimed_discard_delays_only_what_follows_it)
{
	struct timing timing;

	timing_init(&timing, &(struct timing_settings){.bandwidth = NS_PER_S}, 0);
	cr_assert_eq(timing_discard_due_ns(&timing, 64000, 0), 0);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 1000 + 4096);
}

static int64_t command(struct timing *timing, const char *line, int64_t now_ns)
{
	struct fault fault;
	struct error err;

	cr_assert_eq(control_parse(line, &fault, &err), 0, "%s", err.text);
	return timing_start_fault(timing, fault, now_ns);
}

Test(timing, each_fault_lasts_as_long_as_it_was_told_to)
{
	struct timing timing;
	int failed = 0;

	timing_init(&timing, &(struct timing_settings){.latency_ns = 100, .channels = 1}, 0);
	cr_assert_eq(timing_due_ns(&timing, small, 0), 100);
	cr_assert_eq(command(&timing, "freeze 2us\n", 50), 2000);
	cr_assert_eq(timing_due_ns(&timing, small, 60), 2200);
	cr_assert_eq(timing_flush_due_ns(&timing, false, 70), 2050);

	command(&timing, "slow 5us 1us", 10000);
	cr_assert_eq(timing_due_ns(&timing, small, 10000), 11100);
	cr_assert_eq(timing_due_ns(&timing, small, 15000), 15100);

	command(&timing, "fail 1us 0.25", 20000);
	for (int64_t ns = 20000; ns < 30000; ns++)
		failed += timing_fails(&timing, false, ns);
	cr_assert(failed > 200 && failed < 300, "%d", failed);
}

Test(timing, a_line_that_is_not_a_fault_is_refused)
{
	const char *lines[] = {"\n",	    "freeze",  "freeze 1s 1s", "slow 1s",
			       "fail 1s 2", "thaw 1s", "freeze 2h"};
	struct fault fault;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		cr_assert_eq(control_parse(lines[i], &fault, &err), -1, "%s", lines[i]);
}
