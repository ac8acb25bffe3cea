/* The library against a board that the test writes, as a dying or racing agent would. */
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/client/board_fixture.h"
#include "tests/support/support.h"

TestSuite(client, .init = open_board, .fini = close_board);

static void assert_unknown(void)
{
	struct blkcast_verdict verdict;

	cr_assert_eq(blkcast_read(client, disks[0], &verdict), BLKCAST_UNKNOWN);
	cr_assert(verdict.share == 1 && verdict.age_ns == -1 &&
		  blkcast_hedge_delay_ns(client, disks[0]) == -1);
	cr_assert_eq(blkcast_expected_ns(client, disks[0], 4096), -1);
	cr_assert(blkcast_pick(client, disks, 3, 0) == 0 && blkcast_admit(client, disks[0]));
}

Test(client, whatever_a_dead_agent_left_reads_as_unknown)
{
	say(0, BLKCAST_SLOW, 2e6F);
	cr_assert_eq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
	board->generation = 1; /* killed while relinking */
	assert_unknown();
	board->generation = 2;
	board->heartbeat_ns -= NS_PER_S;
	assert_unknown();
	board->heartbeat_ns += 3600 * NS_PER_S; /* from before a reboot */
	assert_unknown();
	say(0, BLKCAST_SLOW, 2e6F);
	board->slots[0].reports[board->slots[0].published % 2].time_ns -=
		NS_PER_S; /* the other disks are still being served */
	assert_unknown();
	say(0, BLKCAST_SLOW, 2e6F);
	board->format++;
	assert_unknown();
	blkcast_close(client);
	client = NULL;
	assert_unknown();
}

static void fill_with_noise(void *bytes, size_t count, struct random *random)
{
	while (count--)
		((uint8_t *)bytes)[count] = (uint8_t)random_next(random);
}

static void look_up_in_noise(uint64_t seed)
{
	struct random random = {seed};

	for (size_t i = 0; i < BOARD_LINKS; i++)
		board->links[i] = (uint64_t)board_device(disks[i % 3].device) << 32 |
				  random_next(&random) >> (32 + i % 32);
	for (size_t i = 0; i < BOARD_SLOTS; i++) {
		struct board_report report;
		struct head head;

		fill_with_noise(&report, sizeof(report), &random);
		fill_with_noise(&head, sizeof(head), &random);
		report.state %= 4;
		report.time_ns = report.snapshot.time_ns = clock_now_ns();
		report.counters_id = i % 2 ? healthy_report(1).counters_id : 0;
		board_put_head(&board->slots[i], &head, report.head_id);
		publish(i, report);
	}
	cr_assert_lt(blkcast_pick(client, disks, 3, 7), 3);
	cr_assert_lt(blkcast_pick_hedge(client, disks, 3, 0), 3);
	cr_assert_leq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
}

Test(client, a_board_of_noise_is_survived)
{
	for (uint64_t seed = 1; seed <= 30; seed++)
		look_up_in_noise(seed);
}

Test(client, storage_on_several_disks_is_as_bad_as_the_worst)
{
	struct blkcast_disk array = {0x900};

	link_device(array, 0);
	link_device(array, 1);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_FAST);
	link_device(array, BOARD_SLOTS);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_UNKNOWN);
	cr_assert_eq(blkcast_expected_ns(client, array, 0), -1);
	say(1, BLKCAST_SLOW, 2e6F);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_SLOW);
	cr_assert_eq(blkcast_expected_ns(client, array, 0), 2000000);
}

static void *keep_swapping_slots(void *stop)
{
	for (uint32_t slot = 0; !*(atomic_bool *)stop; slot ^= 1) {
		board->generation++;
		board->links[board_first_link(board_device(disks[0].device))] =
			(uint64_t)board_device(disks[0].device) << 32 | slot;
		say(slot, BLKCAST_FAST, USUAL_NS);
		say(slot ^ 1, BLKCAST_SLOW, 2e6F);
		board->generation++;
		for (int64_t until_ns = clock_now_ns() + 300; clock_now_ns() < until_ns;)
			;
	}
	return NULL;
}

Test(client, a_lookup_never_gets_the_verdict_of_a_disk_that_took_the_slot)
{
	size_t seen[3] = {0};
	atomic_bool stop = false;
	pthread_t writer;

	pthread_create(&writer, NULL, keep_swapping_slots, &stop);
	while (seen[BLKCAST_FAST] < 200000 || seen[BLKCAST_UNKNOWN] < 1000)
		seen[blkcast_read(client, disks[0], NULL)]++;
	stop = true;
	pthread_join(writer, NULL);
	cr_assert_eq(seen[BLKCAST_SLOW], 0);
}

Test(client, a_report_that_a_killed_agent_left_half_written_is_not_read)
{
	struct board_slot *slot = &board->slots[0];

	slot->begun = slot->published + 1;
	memset(&slot->reports[slot->begun % 2], 0xff, sizeof(slot->reports[0]) / 2);
	cr_assert_eq(blkcast_expected_ns(client, disks[0], 0), (int64_t)USUAL_NS);
}

/* The two reports and the two heads all give the same answer, and any mixture gives another. */
static void *keep_rewriting(void *stop)
{
	for (uint64_t round = 1; !*(atomic_bool *)stop; round++) {
		struct board_report report = healthy_report(round % 2 ? USUAL_NS : 4 * USUAL_NS);
		struct head head = {.out_weight = {round % 2 ? 1.0F : 0},
				    .out_bias = round % 2 ? -2.0F : 0};

		report.snapshot.usual_work[0] = round % 2 ? -3.0F : 0;
		report.snapshot.hidden[0] = round % 2 ? 2.0F : 5;
		report.head_id = round;
		board_put_head(&board->slots[0], &head, round);
		publish(0, report);
	}
	return NULL;
}

Test(client, a_lookup_never_mixes_two_reports_or_two_heads)
{
	atomic_bool stop = false;
	pthread_t writer;

	say(0, BLKCAST_FAST, 4 * USUAL_NS);
	pthread_create(&writer, NULL, keep_rewriting, &stop);
	for (size_t answers = 0; answers < 100000 || board->slots[0].published < 100000;) {
		int64_t expected_ns = blkcast_expected_ns(client, disks[0], 0);

		if (expected_ns != -1 && expected_ns != (int64_t)(4 * USUAL_NS))
			cr_assert_fail("got %lld ns", (long long)expected_ns);
		answers += expected_ns != -1;
	}
	stop = true;
	pthread_join(writer, NULL);
}

Test(client, a_board_made_anew_is_picked_up)
{
	cr_assert_eq(unlink(BOARD_NAME), 0);
	make_board();
	for (int i = 0; i < 500 && blkcast_read(client, disks[0], NULL) != BLKCAST_SLOW;
	     i++, usleep(10000))
		say(0, BLKCAST_SLOW, 2e6F);
	cr_assert_eq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
}
