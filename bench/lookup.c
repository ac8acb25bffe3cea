/* Times a lookup and a pick against clock_gettime, interleaved. Prints a line of JSON a round. */
#include <stdio.h>

#include "base/clock.h"
#include "client/blkcast.h"

#define CALLS 2000000
#define ROUNDS 9

enum subject { CLOCK, READ, PICK };

static double time_one_ns(enum subject subject, const struct blkcast *client,
			  const struct blkcast_disk disks[2])
{
	int64_t start_ns = clock_now_ns();
	volatile int64_t sink = 0;

	for (int i = 0; i < CALLS; i++)
		sink = subject == CLOCK	 ? clock_now_ns()
		       : subject == READ ? blkcast_read(client, disks[0], NULL)
					 : (int64_t)blkcast_pick(client, disks, 2, 0);
	(void)sink;
	return (double)(clock_now_ns() - start_ns) / CALLS;
}

int main(int argc, char **argv)
{
	struct blkcast_disk disks[2];
	struct blkcast *client;

	if (argc != 4 || blkcast_open(argv[1], &client) < 0 ||
	    blkcast_find_path(argv[2], &disks[0]) < 0 ||
	    blkcast_find_path(argv[3], &disks[1]) < 0 ||
	    blkcast_read(client, disks[0], NULL) == BLKCAST_UNKNOWN) {
		fputs("usage: lookup RUN_DIR DISK DISK, with an agent tracing both\n", stderr);
		return 2;
	}
	for (int round = 0; round < ROUNDS; round++) {
		double clock = time_one_ns(CLOCK, client, disks),
		       read = time_one_ns(READ, client, disks);

		printf("{\"clock_ns\":%.2f,\"read_ns\":%.2f,\"pick_ns\":%.2f}\n", clock, read,
		       time_one_ns(PICK, client, disks));
	}
	blkcast_close(client);
	return 0;
}
