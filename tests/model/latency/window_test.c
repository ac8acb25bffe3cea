#include "model/latency/filter.h"
#include "model/latency/replay.h"
#include "model/latency/rules.h"
#include "tests/support/support.h"

static void compare_with_a_full_scan(void *context, size_t index, const struct window *window,
				     int64_t now_ns)
{
	const struct trace *trace = context;
	const struct io *oldest = NULL, *last = NULL;
	uint64_t pending = 0, bytes = 0, write_bytes = 0;

	for (const struct io *io = trace->ios; io->issue_ns < now_ns; io++) {
		int64_t end_ns = io->issue_ns + io->latency_ns;

		pending += end_ns >= now_ns;
		if (!io_moves_data(io))
			continue;
		if (end_ns < now_ns) {
			last = !last || end_ns >= last->issue_ns + last->latency_ns ? io : last;
			continue;
		}
		oldest = oldest ? oldest : io;
		bytes += io->bytes;
		write_bytes += io->op == IO_WRITE ? io->bytes : 0;
	}
	cr_assert(window->pending == pending && window->pending_bytes == bytes &&
		  window->pending_write_bytes == write_bytes);
	cr_assert(oldest ? TAILQ_FIRST(&window->transfers)->issue_ns == oldest->issue_ns
			 : TAILQ_EMPTY(&window->transfers));
	cr_assert(last ? window_completed(window, 0)->latency_ns == last->latency_ns
		       : !window_completed(window, 0));
}

Test(window, a_replay_agrees_with_a_full_scan_at_every_io)
{
	struct trace trace = made_up_trace(3000, 4, true);
	struct error err;

	assert_ok(replay_each(trace, 0, 0, compare_with_a_full_scan, &trace, &err));
	assert_ok(replay_each(trace, 0, DEFAULT_DELAY_NS, compare_with_a_full_scan, &trace, &err));
	trace_free(&trace);
}

Test(window, the_features_are_the_papers_and_what_is_in_flight)
{
	struct io ios[] = {
		{.issue_ns = 0, .latency_ns = 15000, .bytes = 3072, .op = IO_READ},
		{.issue_ns = 1000, .latency_ns = 7000, .bytes = 1024, .op = IO_WRITE},
		{.issue_ns = 2000, .latency_ns = 1000, .op = IO_READ, .outcome = IO_ERROR},
		{.issue_ns = 15000,
		 .latency_ns = NS_PER_S,
		 .bytes = 7168,
		 .op = IO_WRITE,
		 .threads = 3,
		 .space = 9000},
	};
	struct replay *replay = replay_new((struct trace){ios, COUNT_OF(ios)});
	float features[FEATURES_MAX], *second = features + STEP_FEATURES,
				      *disk = features + 4 * (size_t)STEP_FEATURES;

	/* Each value is one less than a power of two, where the logarithm is exact. */
	features_fill(replay_until(replay, 46000), 4, 46000, features);
	cr_assert(features[STEP_LATENCY] == 4 && features[STEP_PENDING_AT_ARRIVAL] == 0 &&
		  features[STEP_COMPLETED_BYTES] == 2);
	cr_assert(second[STEP_LATENCY] == 3 && second[STEP_PENDING_AT_ARRIVAL] == 1 &&
		  second[STEP_COMPLETED_WRITE] == 1);
	cr_assert(second[STEP_FEATURES + STEP_LATENCY] == 0, "a quick failure is not a fast read");
	cr_assert(features[STEP_ISSUED_IN_FLIGHT] == 1 && second[STEP_ISSUED_IN_FLIGHT] == 0);
	cr_assert(disk[DISK_PENDING] == 1 && disk[DISK_THREADS] == 2 &&
		  disk[DISK_SPACE_USED] == 0.9F && disk[DISK_SPACE_KNOWN] == 1);
	cr_assert_float_eq(disk[DISK_OLDEST_AGE], 5, 1e-5);
	cr_assert_float_eq(disk[DISK_SINCE_COMPLETION], 5, 1e-5);
	cr_assert_eq(disk[DISK_PENDING_WRITE_BYTES], 3);

	features_fill(replay_until(replay, 1038000), 4, 1038000, features);
	cr_assert_float_eq(disk[DISK_OLDEST_AGE], 10, 1e-5, "ages grow when nothing happens");
	replay_free(replay);
}

/* `queued` I/Os are issued at once, and the first five end 1 us apart, `slow` of them late. */
static bool filter_verdict(size_t queued, size_t slow, bool refill, int64_t wait_ns)
{
	struct threshold threshold = fixed_threshold(100000);
	struct window_pending pending[32];
	struct window window;
	int64_t now_ns = 200000;

	window_init(&window);
	for (size_t i = 0; i < queued; i++)
		window_issue(&window, &pending[i], &(struct io){.issue_ns = i < slow ? 0 : 190000});
	for (size_t i = 0; i < 5; i++) {
		window_end(&window, &pending[i], now_ns += 1000, IO_OK);
		if (refill)
			window_issue(&window, &pending[queued + i],
				     &(struct io){.issue_ns = now_ns});
	}
	return filter_recovery(&window, &threshold, 20, now_ns + wait_ns) > FILTER_FAST_SHARE;
}

Test(filter, needs_mostly_fast_ios_and_a_shrinking_queue)
{
	cr_assert(filter_verdict(8, 2, false, 0));
	cr_assert_not(filter_verdict(8, 3, false, 0), "most were slow");
	cr_assert_not(filter_verdict(8, 0, true, 0), "the queue is steady");
}

Test(filter, does_not_hide_a_disk_that_has_stopped)
{
	cr_assert_not(filter_verdict(8, 0, false, NS_PER_MS));
	cr_assert(filter_verdict(5, 0, false, NS_PER_MS), "nothing is waiting");
}

Test(rule, fires_on_an_overdue_io_or_two_slow_ones_and_then_lets_go)
{
	struct io ios[] = {{.issue_ns = 0, .latency_ns = 1000},
			   {.issue_ns = 5000, .latency_ns = 1000},
			   {.issue_ns = 9000, .latency_ns = NS_PER_S, .op = IO_FLUSH}};
	struct replay *replay = replay_new((struct trace){ios, COUNT_OF(ios)});
	struct threshold threshold = fixed_threshold(100);
	const int64_t times_ns[] = {50, 500, 1500, 6500, 20000};
	const bool slow[] = {false, true, false, true, false};

	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		cr_assert_eq(rule_overdue(replay_until(replay, times_ns[i]), &threshold,
					  times_ns[i]) > RULE_CUT,
			     slow[i], "case %zu", i);
	replay_free(replay);
}
