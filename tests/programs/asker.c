/*
 * usage: asker RUN_DIR COPY OTHER
 * Prints as JSON what the library says of a copy, and the share of reads that it would get from a
 * reader that prefers it to the other. A copy is a path, or the number of an open descriptor.
 */
#include <blkcast.h>
#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define PICKS 2000

static int find(const char *copy, struct blkcast_disk *disk)
{
	return isdigit((unsigned char)*copy) ? blkcast_find_fd((int)strtol(copy, NULL, 10), disk)
					     : blkcast_find_path(copy, disk);
}

int main(int argc, char **argv)
{
	static const char *const names[] = {"unknown", "fast", "slow"};
	struct blkcast_disk copies[2];
	struct blkcast *client;
	double picked = 0;

	if (argc != 4 || blkcast_open(argv[1], &client) < 0 || find(argv[2], &copies[0]) < 0 ||
	    find(argv[3], &copies[1]) < 0)
		errx(1, "cannot open the board or find the copies");
	for (int i = 0; i < PICKS; i++)
		picked += blkcast_pick(client, copies, 2, 0) == 0;
	printf("{\"state\": \"%s\", \"expected_ns\": %lld, \"picked\": %.4f}\n",
	       names[blkcast_read(client, copies[0], NULL)],
	       (long long)blkcast_expected_ns(client, copies[0], 0), picked / PICKS);
	blkcast_close(client);
	return 0;
}
