/* The library against a board that the test writes, as a dying or racing agent would. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/blkcast.h"
#include "client/board.h"
#include "tests/support/support.h"

#define DRAWS 20000

static struct board *board;
static struct blkcast *client;
static const struct blkcast_disk disks[] = {{0x801}, {0x802}, {0x803}};

static void link_device(struct blkcast_disk disk, uint32_t slot)
{
	uint32_t device = board_device(disk.device), at = board_first_link(device);

	while (board->links[at])
		at = (at + 1) % BOARD_LINKS;
	board->links[at] = (uint64_t)device << 32 | slot;
}

static void say(size_t slot, enum blkcast_state state, unsigned share, unsigned wait)
{
	board->heartbeat_ns = clock_now_ns();
	board->slots[slot].threshold_ns = 200000;
	board->slots[slot].verdict = board_pack(
		(struct board_verdict){(uint64_t)clock_now_ns() / 1000, state, share, wait});
}

static void make_board(void)
{
	int fd = open(BOARD_NAME, O_RDWR | O_CREAT | O_EXCL, 0600);

	cr_assert_eq(ftruncate(fd, sizeof(*board)), 0);
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	board->format = BOARD_FORMAT;
	for (uint32_t i = 0; i < COUNT_OF(disks); i++) {
		link_device(disks[i], i);
		say(i, BLKCAST_FAST, BOARD_FULL_SHARE, 60);
	}
}

static void set_up(void)
{
	enter_scratch();
	make_board();
	cr_assert_eq(blkcast_open(".", &client), 0);
}

static void tear_down(void)
{
	blkcast_close(client);
	leave_scratch();
}

TestSuite(client, .init = set_up, .fini = tear_down);

static void assert_unknown(void)
{
	struct blkcast_verdict verdict;

	cr_assert_eq(blkcast_read(client, disks[0], &verdict), BLKCAST_UNKNOWN);
	cr_assert(verdict.share == 1 && verdict.age_ns == -1 &&
		  blkcast_hedge_delay_ns(client, disks[0]) == -1);
	cr_assert(blkcast_pick(client, disks, 3, 0) == 0 && blkcast_admit(client, disks[0]));
}

Test(client, whatever_a_dead_agent_left_reads_as_unknown)
{
	say(0, BLKCAST_SLOW, 0, 80);
	cr_assert_eq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
	board->generation = 1; /* killed while relinking */
	assert_unknown();
	board->generation = 2;
	board->heartbeat_ns -= NS_PER_S;
	assert_unknown();
	board->heartbeat_ns += 3600 * NS_PER_S; /* from before a reboot */
	assert_unknown();
	say(0, BLKCAST_SLOW, 0, 80);
	board->slots[0].verdict -= 1000000; /* the other disks are still being served */
	assert_unknown();
	say(0, BLKCAST_SLOW, 0, 80);
	board->format++;
	assert_unknown();
	blkcast_close(client);
	client = NULL;
	assert_unknown();
}

Test(client, a_board_of_noise_is_survived)
{
	struct random random = {1};

	for (size_t i = 0; i < BOARD_LINKS; i++)
		board->links[i] = (uint64_t)board_device(disks[i % 3].device) << 32 |
				  random_next(&random) >> (32 + i % 32);
	for (size_t i = 0; i < BOARD_SLOTS; i++)
		say(i, random_next(&random) & 3, random_next(&random) & 255,
		    random_next(&random) & 255);
	cr_assert_lt(blkcast_pick(client, disks, 3, 7), 3);
	cr_assert_lt(blkcast_pick_hedge(client, disks, 3, 0), 3);
	cr_assert_leq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
}

Test(client, storage_on_several_disks_is_as_bad_as_the_worst)
{
	struct blkcast_disk array = {0x900};

	link_device(array, 0);
	link_device(array, 1);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_FAST);
	link_device(array, BOARD_SLOTS);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_UNKNOWN);
	say(1, BLKCAST_SLOW, 0, 80);
	cr_assert_eq(blkcast_read(client, array, NULL), BLKCAST_SLOW);
}

static void assert_split(double first, double second, double third)
{
	double picks[3] = {0};

	for (int i = 0; i < DRAWS; i++)
		picks[blkcast_pick(client, disks, 3, 0)] += 1.0 / DRAWS;
	cr_assert_float_eq(picks[0], first, 0.03, "%.2f %.2f %.2f", picks[0], picks[1], picks[2]);
	cr_assert_float_eq(picks[1], second, 0.03);
	cr_assert_float_eq(picks[2], third, 0.03);
}

Test(client, shed_reads_are_spread_and_return_by_degrees)
{
	assert_split(1, 0, 0);
	say(0, BLKCAST_SLOW, 0, 80);
	assert_split(0, 0.5, 0.5);
	say(0, BLKCAST_FAST, BOARD_FULL_SHARE / 4, 60);
	assert_split(0.25, 0.375, 0.375);
}

Test(client, when_all_are_slow_the_shortest_wait_gets_most)
{
	say(0, BLKCAST_SLOW, 0, 140); /* hung for half a minute */
	say(1, BLKCAST_SLOW, 0, 84);
	say(2, BLKCAST_SLOW, 0, 80);
	assert_split(0, 0.2, 0.8);
}

Test(client, a_hedge_goes_only_where_it_can_help)
{
	cr_assert_eq(blkcast_hedge_delay_ns(client, disks[0]), 200000);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 1);
	say(1, BLKCAST_SLOW, 0, 80);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 0);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 3, 0), 2);
	cr_assert_eq(blkcast_hedge_delay_ns(client, disks[1]), 0);
	say(0, BLKCAST_SLOW, 0, 90);
	cr_assert_eq(blkcast_pick_hedge(client, disks, 2, 0), 1);
}

static void *keep_swapping_slots(void *stop)
{
	for (uint32_t slot = 0; !*(atomic_bool *)stop; slot ^= 1) {
		board->generation++;
		board->links[board_first_link(board_device(disks[0].device))] =
			(uint64_t)board_device(disks[0].device) << 32 | slot;
		say(slot, BLKCAST_FAST, BOARD_FULL_SHARE, 60);
		say(slot ^ 1, BLKCAST_SLOW, 0, 80);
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

Test(client, a_board_made_anew_is_picked_up)
{
	cr_assert_eq(unlink(BOARD_NAME), 0);
	make_board();
	for (int i = 0; i < 500 && blkcast_read(client, disks[0], NULL) != BLKCAST_SLOW;
	     i++, usleep(10000))
		say(0, BLKCAST_SLOW, 0, 80);
	cr_assert_eq(blkcast_read(client, disks[0], NULL), BLKCAST_SLOW);
}
