/* What the library chooses, given what is expected of each copy. */
#include "base/clock.h"
#include "client/estimate.h"
#include "tests/client/board_fixture.h"
#include "tests/support/support.h"

#define DRAWS 2000
#define SOON_NS (clock_now_ns() + NS_PER_S) /* as an issue time: the read is never overdue */

TestSuite(choose, .init = open_board, .fini = close_board);

static void assert_split(double first, double second, double third)
{
	double picks[3] = {0};

	for (int i = 0; i < DRAWS; i++)
		picks[blkcast_pick(client, disks, 3, 0)] += 1.0 / DRAWS;
	cr_assert_float_eq(picks[0], first, 0.07, "%.2f %.2f %.2f", picks[0], picks[1], picks[2]);
	cr_assert_float_eq(picks[1], second, 0.07);
	cr_assert_float_eq(picks[2], third, 0.07);
}

Test(choose, the_preferred_copy_is_left_only_for_one_that_is_clearly_quicker)
{
	assert_split(1, 0, 0);
	say(0, BLKCAST_FAST, 1.5F * USUAL_NS);
	assert_split(1, 0, 0);
	say(0, BLKCAST_FAST, 2 * USUAL_NS);
	assert_split(0, 0.5, 0.5);
	say(0, BLKCAST_SLOW, 1e10F);
	say(1, BLKCAST_SLOW, 4e6F);
	say(2, BLKCAST_SLOW, 2e6F);
	assert_split(0, 0, 1);
}

Test(choose, a_slow_ssd_still_beats_a_healthy_hard_disk)
{
	publish(1, healthy_report(12e6F));
	say(0, BLKCAST_SLOW, 5e6F);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 0);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 0);
	cr_assert_eq(blkcast_expected_ns(client, disks[0], 4096), 5000000);
}

Test(choose, a_weak_copy_gets_only_the_reads_that_it_can_serve_sooner)
{
	size_t moved = 0;

	publish(1, healthy_report(12e6F));
	say(0, BLKCAST_SLOW, 6e7F);
	for (; moved < 100 && blkcast_pick(client, disks, 2, 0) == 1; moved++)
		count_issue(1, SOON_NS);
	cr_assert_eq(moved, 3, "the fourth would take 48 ms, which is not clearly under 60");
}

Test(choose, the_counters_show_a_hang_before_the_agent_has_looked)
{
	struct blkcast_verdict verdict;

	count_issue(0, clock_now_ns() - 50 * NS_PER_MS);
	cr_assert_geq(blkcast_expected_ns(client, disks[0], 0), 50 * NS_PER_MS);
	cr_assert(blkcast_read(client, disks[0], &verdict) == BLKCAST_SLOW && verdict.share == 0);
	cr_assert(blkcast_pick(client, disks, 2, 0) == 1 && !blkcast_admit(client, disks[0]));
}

Test(choose, counters_of_another_run_are_ignored_and_the_board_alone_answers)
{
	struct board_report report = healthy_report(USUAL_NS);

	count_issue(0, 1);
	report.counters_id++;
	publish(0, report);
	cr_assert_eq(blkcast_expected_ns(client, disks[0], 0), (int64_t)USUAL_NS);
	report.snapshot.pending[0] = 1;
	report.snapshot.oldest_issue_ns = report.time_ns - NS_PER_S;
	publish(0, report);
	cr_assert_geq(blkcast_expected_ns(client, disks[0], 0), NS_PER_S);
}

Test(choose, a_copy_that_was_never_read_is_tried_with_one_read)
{
	struct board_report unread = healthy_report(ESTIMATE_UNKNOWN_NS);

	unread.reads_seen = 0;
	unread.snapshot.last_event_ns[0] = 0;
	publish(1, unread);
	cr_assert_eq(blkcast_expected_ns(client, disks[1], 0), -1);
	cr_assert(blkcast_pick(client, disks, 2, 0) == 0 && blkcast_pick(client, disks, 2, 1) == 1);
	say(0, BLKCAST_SLOW, 2e6F);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 1);
	count_issue(1, SOON_NS);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 0);
}

Test(choose, without_counters_few_reads_are_trials)
{
	struct board_report unread = healthy_report(12e6F);
	size_t moved = 0;

	unread.counters_id = 0;
	unread.snapshot.last_event_ns[0] -= 6 * NS_PER_S;
	publish(1, unread);
	say(0, BLKCAST_SLOW, 5e6F);
	for (int i = 0; i < DRAWS; i++)
		moved += blkcast_pick(client, disks, 2, 0);
	cr_assert(moved > 0 && moved < DRAWS / 10, "%zu", moved);
}

Test(choose, a_mirror_that_gets_no_reads_does_not_hide_the_stall_of_one_that_does)
{
	struct blkcast_disk copies[] = {{0x900}, disks[2]};
	struct board_report write_mostly = healthy_report(ESTIMATE_UNKNOWN_NS);

	link_device(copies[0], 0);
	link_device(copies[0], 1);
	write_mostly.snapshot.last_event_ns[0] -= 6 * NS_PER_S;
	write_mostly.snapshot.pending[1] = 1;
	write_mostly.snapshot.oldest_issue_ns = SOON_NS;
	for (write_mostly.reads_seen = 0; write_mostly.reads_seen < 2; write_mostly.reads_seen++) {
		publish(1, write_mostly);
		say(0, BLKCAST_SLOW, 1e7F);
		cr_assert_eq(blkcast_expected_ns(client, copies[0], 0), 10000000);
		cr_assert(blkcast_pick(client, copies, 2, 0) == 1 &&
			  !blkcast_admit(client, copies[0]));
	}
}

Test(choose, an_untraced_copy_is_taken_for_a_busy_hard_disk)
{
	struct blkcast_disk copies[] = {disks[0], {0x999}};

	say(0, BLKCAST_SLOW, 5e6F);
	cr_assert_eq(blkcast_pick(client, copies, 2, 0), 0);
	say(0, BLKCAST_SLOW, 1e8F);
	cr_assert_eq(blkcast_pick(client, copies, 2, 0), 1);
}

Test(choose, a_copy_that_has_long_been_thought_slow_gets_a_trial_read)
{
	struct board_report slow = healthy_report(5e7F);

	publish(0, slow);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 1);
	slow.snapshot.last_event_ns[0] -= 6 * NS_PER_S;
	publish(0, slow);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 0);
	count_issue(0, SOON_NS);
	cr_assert_eq(blkcast_pick(client, disks, 2, 0), 1);
}

static double share_picked(const struct blkcast_disk *copies, size_t preferred)
{
	double picked = 0;

	for (int i = 0; i < DRAWS; i++)
		picked += blkcast_pick(client, copies, 2, preferred) == 0;
	return picked / DRAWS;
}

Test(choose, a_copy_that_does_not_answer_gets_no_read_not_even_a_trial)
{
	struct blkcast_disk array[] = {{0x900}, disks[1]};

	link_device(array[0], 0);
	link_device(array[0], 2);
	for (int variant = 0; variant < 4; variant++) {
		struct board_report dead = healthy_report(USUAL_NS);

		dead.state = BLKCAST_SLOW;
		dead.unresponsive = true;
		dead.has_snapshot = variant & 1;
		dead.reads_seen = variant & 2;
		dead.snapshot.last_event_ns[0] -= 60 * NS_PER_S;
		publish(0, dead);
		say(1, BLKCAST_SLOW, 1e9F);
		say(2, BLKCAST_FAST, USUAL_NS);
		cr_assert_geq(blkcast_expected_ns(client, disks[0], 0), 10 * NS_PER_S);
		cr_assert(share_picked(disks, 0) == 0 && share_picked(disks, 1) == 0);
		cr_assert_eq(share_picked(array, 0), 0);
		cr_assert(!blkcast_admit(client, disks[0]) &&
			  blkcast_hedge_delay_ns(client, disks[0]) == 0);
		say(1, BLKCAST_SLOW, 1e11F);
		cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 1), 1);
	}
}

Test(choose, a_lastingly_slow_copy_stays_slow_while_idle_and_gets_only_trials)
{
	struct board_report sick = healthy_report(USUAL_NS);

	sick.state = BLKCAST_SLOW;
	sick.lasting = true;
	sick.snapshot.excess_ns[0] = sick.snapshot.over_usual_ns = 5e6F;
	publish(0, sick);
	cr_assert_eq(share_picked(disks, 0), 0, "it has just been read");
	sick.snapshot.last_event_ns[0] -= 3 * NS_PER_S;
	for (int variant = 0; variant < 3; variant++) {
		sick.has_snapshot = variant != 1;
		if (variant == 2)
			sick.snapshot.excess_ns[0] = sick.snapshot.over_usual_ns =
				0; /* only its writes are slow */
		sick.time_ns = clock_now_ns();
		publish(0, sick);
		say(1, BLKCAST_FAST, USUAL_NS);
		double picked = share_picked(disks, 0);
		cr_assert(picked > 0.02 && picked < 0.1, "%.3f", picked);
		cr_assert_geq(blkcast_expected_ns(client, disks[0], 0),
			      variant == 2 ? 2 * THRESHOLD_NS : 5000000);
	}
	publish(1, healthy_report(12e6F));
	cr_assert_eq(share_picked(disks, 0), 1, "it still beats a hard disk");
}

Test(choose, the_size_of_a_read_can_decide)
{
	struct board_report low_bandwidth = healthy_report(USUAL_NS);

	low_bandwidth.snapshot.usual_ns[size_class(1 << 20)] = 4e6F;
	publish(0, low_bandwidth);
	cr_assert_eq(blkcast_expected_ns(client, disks[0], 1 << 20), 4000000);
	cr_assert_eq(blkcast_pick_sized(client, disks, 2, 0, 4096), 0);
	cr_assert_eq(blkcast_pick_sized(client, disks, 2, 0, 1 << 20), 1);
}

Test(choose, the_share_falls_as_the_expected_latency_passes_what_is_slow)
{
	struct blkcast_verdict verdict;
	double admitted = 0;

	say(0, BLKCAST_FAST, 1.75F * THRESHOLD_NS);
	blkcast_read(client, disks[0], &verdict);
	cr_assert_float_eq(verdict.share, 0.25, 1e-3);
	for (int i = 0; i < DRAWS; i++)
		admitted += blkcast_admit(client, disks[0]);
	cr_assert_float_eq(admitted / DRAWS, 0.25, 0.07);
}

Test(choose, a_hedge_waits_for_twice_the_estimate_and_goes_only_where_it_can_help)
{
	cr_assert_eq(blkcast_hedge_delay_ns(client, disks[0]), THRESHOLD_NS);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 1);
	say(1, BLKCAST_FAST, 250000);
	cr_assert_eq(blkcast_hedge_delay_ns(client, disks[1]), 510000);
	say(1, BLKCAST_SLOW, 2e6F);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 0);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 3, 0), 2);
	cr_assert_eq(blkcast_hedge_delay_ns(client, disks[1]), 0);
	say(0, BLKCAST_SLOW, 1e7F);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 1);
}
