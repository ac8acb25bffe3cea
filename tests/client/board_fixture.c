#include "tests/client/board_fixture.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/handle.h"
#include "tests/support/support.h"

#define COUNTERS_ID 7

struct board *board;
struct blkcast *client;
const struct blkcast_disk disks[3] = {{0x801}, {0x802}, {0x803}};
static struct disk_counters *counters;

void link_device(struct blkcast_disk disk, uint32_t slot)
{
	uint32_t device = board_device(disk.device), at = board_first_link(device);

	while (board->links[at])
		at = (at + 1) % BOARD_LINKS;
	board->links[at] = (uint64_t)device << 32 | slot;
}

/* Its times lie a little ahead, so that no answer depends on how quickly the test runs. */
struct board_report healthy_report(float usual_ns)
{
	int64_t now_ns = clock_now_ns(), ahead_ns = now_ns + BOARD_STALE_NS / 2;
	struct board_report report = {
		now_ns,
		THRESHOLD_NS,
		BLKCAST_FAST,
		.has_snapshot = true,
		.slow_ns = 3 * usual_ns,
		.reads_seen = 1000000,
		.counters_id = COUNTERS_ID,
		.snapshot = {now_ns, .last_completion_ns = ahead_ns, .last_event_ns = {ahead_ns},
			     .queue_ns = usual_ns, .excess_holds_ns = {1e9F}}};

	for (size_t size = 0; size < SIZE_CLASSES; size++)
		report.snapshot.usual_ns[size] = usual_ns;
	return report;
}

void publish(size_t slot, struct board_report report)
{
	board->heartbeat_ns = clock_now_ns();
	board_put_report(&board->slots[slot], &report);
}

void say(size_t slot, enum blkcast_state state, float expected_ns)
{
	struct board_report report = healthy_report(USUAL_NS);

	report.state = state;
	report.snapshot.excess_ns[0] = report.snapshot.over_usual_ns = expected_ns - USUAL_NS;
	publish(slot, report);
}

void count_issue(size_t slot, int64_t issue_ns)
{
	*counters_next_issue(&counters[slot]) = (uint64_t)issue_ns;
	counters[slot].issued[0] += counters_amount(1, 4096);
}

static void *map_new_file(const char *name, size_t bytes, int *fd)
{
	*fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
	cr_assert_eq(ftruncate(*fd, (off_t)bytes), 0);
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
}

void make_board(void)
{
	int fd;

	board = map_new_file(BOARD_NAME, sizeof(*board), &fd);
	close(fd);
	board->format = BOARD_FORMAT;
	for (uint32_t i = 0; i < COUNT_OF(disks); i++) {
		link_device(disks[i], i);
		say(i, BLKCAST_FAST, USUAL_NS);
	}
}

void open_board(void)
{
	int fd;

	enter_scratch();
	make_board();
	cr_assert_eq(blkcast_open(".", &client), 0);
	counters = map_new_file("counters", COUNTERS_BYTES, &fd);
	cr_assert(blkcast_map_over(client->counters, COUNTERS_BYTES, fd));
	client->counters_id = COUNTERS_ID;
	close(fd);
}

void close_board(void)
{
	blkcast_close(client);
	leave_scratch();
}
