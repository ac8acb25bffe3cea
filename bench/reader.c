/* Holds the board open and picks a replica every millisecond until it is stopped. It sends no I/O.
 */
#include <stdio.h>
#include <unistd.h>

#include "client/blkcast.h"

int main(int argc, char **argv)
{
	struct blkcast_disk disk;
	struct blkcast *client;

	if (argc != 3 || blkcast_open(argv[1], &client) < 0 ||
	    blkcast_find_path(argv[2], &disk) < 0) {
		fputs("usage: reader RUN_DIR DISK\n", stderr);
		return 2;
	}
	puts("attached");
	fflush(stdout);
	for (;;) {
		blkcast_pick(client, (struct blkcast_disk[]){disk, disk}, 2, 0);
		usleep(1000);
	}
}
