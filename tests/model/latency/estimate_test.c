/* Expected latency, by the rule and by a head, on disks whose I/O the test makes up as it goes. */
#include <math.h>

#include "client/board.h"
#include "model/latency/lateness.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/snapshot.h"
#include "tests/support/support.h"

#define READ_NS (50 * NS_PER_US)

static struct window window;
static struct window_pending pending[64];
static struct forecaster *forecaster; /* NULL for the rule */
static struct snapshot snapshot;
static int64_t now_ns;

static void start_disk(void)
{
	window_init(&window);
	now_ns = NS_PER_S;
}

TestSuite(estimate, .init = start_disk);

static void issue(size_t slot)
{
	window_issue(&window, &pending[slot], &(struct io){.issue_ns = ++now_ns, .bytes = 4096});
}

static void end(size_t slot, int64_t after_ns)
{
	window_end(&window, &pending[slot], now_ns += after_ns, IO_OK);
}

static void read_one_by_one(size_t count, int64_t latency_ns)
{
	for (; count--; now_ns += 150 * NS_PER_US) {
		issue(0);
		end(0, latency_ns);
	}
}

static void look(void)
{
	if (forecaster)
		forecaster_look(forecaster, &window, now_ns, &snapshot);
	else
		snapshot_take(&snapshot, &window, now_ns);
}

static double expected_ns(const struct disk_counters *counters)
{
	struct estimate_query query = {now_ns, 4096, snapshot.usual_ns[0]};
	struct disk_now disk;

	blkcast_estimate_disk(&disk, &snapshot, counters, now_ns);
	return blkcast_estimate_ns(forecaster ? latency_model_head(forecaster_model(forecaster))
					      : NULL,
				   &snapshot, &disk, &query);
}

static double look_and_ask_ns(void)
{
	look();
	return expected_ns(&window.counters);
}

static void assert_near(double found, double wanted, double factor)
{
	cr_assert(found > wanted / factor && found < wanted * factor, "%.0f, not %.0f", found,
		  wanted);
}

static void use_a_head(void)
{
	struct trace trace = made_up_trace(20000, 1, true);
	struct latency_model *model = quick_model(trace, 1);
	struct error err;

	cr_assert_not_null(latency_model_head(model));
	forecaster = forecaster_new(model, &err);
	latency_model_free(model);
	trace_free(&trace);
}

Test(estimate, a_disk_has_a_time_from_its_first_read_and_for_sizes_never_seen)
{
	cr_assert_eq(look_and_ask_ns(), ESTIMATE_UNKNOWN_NS);
	read_one_by_one(1, 12 * NS_PER_MS);
	assert_near(look_and_ask_ns(), 12e6, 1.2);
	for (uint64_t bytes = 4096; bytes < 1 << 30; bytes *= 2)
		cr_assert_gt(estimate_usual_ns(snapshot.usual_ns, 2 * bytes),
			     estimate_usual_ns(snapshot.usual_ns, bytes));
}

Test(estimate, a_queue_counts_in_full_until_the_disk_has_shown_that_it_serves_many_at_once)
{
	read_one_by_one(1000, READ_NS);
	look();
	for (size_t i = 0; i < 9; i++)
		issue(i);
	assert_near(expected_ns(&window.counters), 10 * READ_NS, 1.3);
	for (size_t round = 0; round < 300; round++) {
		for (size_t i = 0; i < 9; i++)
			end(i, i ? 0 : READ_NS);
		for (size_t i = 0; i < 9; i++)
			issue(i);
	}
	assert_near(look_and_ask_ns(), READ_NS, 1.3);
}

/* Otherwise every hiccup of an SSD beside it would send it reads. */
Test(estimate, a_hard_disk_that_has_had_bursts_is_no_quicker_than_usual_when_idle)
{
	const int64_t seek_ns = 12 * NS_PER_MS;

	for (size_t burst = 2; burst <= 64; burst *= 2) {
		start_disk();
		for (size_t round = 0; round < 20; round++) {
			read_one_by_one(2 * burst, seek_ns);
			for (size_t i = 0; i < burst; i++)
				issue(i);
			for (size_t i = 0; i < burst; i++)
				end(i, seek_ns);
		}
		now_ns += 10 * NS_PER_S;
		assert_near(look_and_ask_ns(), (double)seek_ns, 1.3);
	}
}

Test(estimate, a_lastingly_slow_disk_is_not_excused_by_the_queue_that_it_made)
{
	const size_t depth = 12;
	const int64_t gap_ns = 5 * READ_NS / 2;

	read_one_by_one(5000, READ_NS);
	for (size_t i = 0; i < depth; i++, now_ns += gap_ns)
		issue(i);
	for (size_t i = 0; i < 3000 + depth; i++, now_ns += gap_ns) {
		end(i % depth, 0);
		if (i < 3000)
			issue(i % depth);
	}
	now_ns += 3 * NS_PER_S;
	look();
	struct board_report report = {.lasting = true, .snapshot = snapshot};
	assert_near(board_expected_ns(&report, snapshot.usual_ns[0], 3 * READ_NS,
				      (float)expected_ns(&window.counters)),
		    (double)depth * (double)gap_ns, 1.2);
}

static void assert_a_hang_shows_without_the_agent(void)
{
	read_one_by_one(1000, READ_NS);
	assert_near(look_and_ask_ns(), READ_NS, 2);
	issue(0);
	for (int64_t age_ns = 10 * NS_PER_MS; age_ns < 100 * NS_PER_S; age_ns *= 10) {
		now_ns = pending[0].issue_ns + age_ns;
		cr_assert_gt(expected_ns(&window.counters), (double)age_ns / 16);
		cr_assert_gt(look_and_ask_ns(), (double)age_ns / 16);
		cr_assert_gt(expected_ns(NULL), (double)age_ns / 2);
	}
	end(0, 0);
}

/* Reads are sent only when the estimate is low, as a reader that avoids the disk would. */
static size_t reads_tried(int64_t latency_ns, int64_t for_ns)
{
	size_t tries = 0;

	for (int64_t until_ns = now_ns + for_ns; now_ns < until_ns; now_ns += NS_PER_MS) {
		if (look_and_ask_ns() < 4 * READ_NS) {
			read_one_by_one(1, latency_ns);
			tries++;
		}
	}
	return tries;
}

static void assert_an_avoided_disk_is_seen_to_recover(void)
{
	size_t tries = reads_tried(5 * NS_PER_MS, 10 * NS_PER_S);

	cr_assert(tries > 10 && tries < 150, "%zu of 10,000 reads met the sick disk", tries);
	cr_assert_gt(reads_tried(READ_NS, NS_PER_S), 500);
}

Test(estimate, the_rule_sees_a_hang_and_a_recovery)
{
	assert_a_hang_shows_without_the_agent();
	cr_assert_gt(reads_tried(READ_NS, 3 * NS_PER_S), 500);
	assert_an_avoided_disk_is_seen_to_recover();
}

Test(estimate, a_head_sees_a_hang_and_a_recovery_unlike_any_that_it_trained_on)
{
	use_a_head();
	assert_a_hang_shows_without_the_agent();
	cr_assert_gt(reads_tried(READ_NS, 3 * NS_PER_S), 500);
	assert_an_avoided_disk_is_seen_to_recover();
	forecaster_free(forecaster);
}

Test(estimate, a_usual_latency_that_was_learned_in_sickness_is_soon_forgotten)
{
	read_one_by_one(50000, 20 * NS_PER_MS);
	for (int trial = 0; trial < 3; trial++) {
		now_ns += 5 * NS_PER_S;
		read_one_by_one(1, READ_NS);
	}
	assert_near(look_and_ask_ns(), READ_NS, 2);

	read_one_by_one(50000, 20 * NS_PER_MS);
	read_one_by_one(100, READ_NS);
	assert_near(look_and_ask_ns(), READ_NS, 2);
}

Test(estimate, a_disk_whose_reads_fail_is_avoided_and_tried_again)
{
	size_t tries = 0;

	read_one_by_one(1000, READ_NS);
	for (int64_t until_ns = now_ns + 10 * NS_PER_S; now_ns < until_ns; now_ns += NS_PER_MS) {
		if (look_and_ask_ns() < 4 * READ_NS) {
			issue(0);
			window_end(&window, &pending[0], now_ns += 1000, IO_ERROR);
			tries++;
		}
	}
	cr_assert(tries > 3 && tries < 30, "%zu", tries);
	cr_assert_gt(reads_tried(READ_NS, 4 * NS_PER_S), 1000);
}

Test(estimate, quick_writes_do_not_clear_slow_reads)
{
	read_one_by_one(1000, READ_NS);
	read_one_by_one(10, 20 * NS_PER_MS);
	for (int i = 0; i < 80; i++, now_ns += 200 * NS_PER_US) {
		window_issue(&window, &pending[0],
			     &(struct io){now_ns, .bytes = 4096, .op = IO_WRITE});
		end(0, READ_NS);
	}
	cr_assert_gt(look_and_ask_ns(), 10e6);
}

Test(estimate, the_commonest_size_stays_so_on_a_long_run)
{
	for (size_t i = 0; i < 2000000; i++) {
		window_issue(&window, &pending[0],
			     &(struct io){++now_ns, .bytes = i % 10 == 9 ? 1 << 20 : 4096});
		end(0, READ_NS);
		if (window.profile.of[IO_READ].commonest != 0)
			cr_assert_fail("not after %zu reads", i);
	}
}

Test(estimate, one_straggler_among_quick_reads_is_no_hang)
{
	read_one_by_one(1000, READ_NS);
	issue(1);
	read_one_by_one(1000, READ_NS);
	cr_assert_lt(look_and_ask_ns(), 6 * READ_NS);
}

Test(estimate, counters_that_have_drifted_or_wrap_give_the_same_answer)
{
	struct random random = {1};

	read_one_by_one(100, READ_NS);
	for (int round = 0; round < 100; round++) {
		look();
		for (size_t i = 0; i < 5; i++)
			issue(i);
		end(0, READ_NS);
		double exact_ns = expected_ns(&window.counters);
		struct disk_counters drifted = window.counters;
		for (size_t op = 0; op < 2; op++) {
			/* Whole laps of the times, so that those stay where they are. */
			uint64_t drift =
				round % 2 ? random_next(&random) : -snapshot.totals.issued[op] - 1;

			drift -= drift % COUNTERS_ISSUE_TIMES;
			drifted.issued[op] += drift;
			snapshot.totals.issued[op] += drift;
		}
		cr_assert_eq(expected_ns(&drifted), exact_ns);
		for (size_t i = 1; i < 5; i++)
			end(i, 1);
	}
}

Test(lateness, dodged_is_the_share_that_lies_in_the_highest_tenth)
{
	struct ranked_reads reads[] = {{1, 80, 2}, {9, 5, 4}, {3, 10, 1}, {3, 5, 3}};

	/* All of the 5 reads at 9, and a third of the 15 that tie at 3. */
	cr_assert_float_eq(lateness_dodged(reads, COUNT_OF(reads)), (4 + 4.0 / 3) / 10, 1e-6);
	cr_assert(isnan(lateness_dodged(&(struct ranked_reads){1, 10, 0}, 1)));
	cr_assert_eq(lateness_of(210000, 100000), 0);
	cr_assert_float_eq(lateness_of(840000, 100000), 2, 1e-6);
}
