/*
 * Prints a file that is stored on several local disks, taking each block from whichever copy is
 * quick just then. It says on standard error how many blocks came from each.
 *
 *	cc local_copies.c $(pkg-config --cflags --libs blkcast) -o local_copies
 *	./local_copies /run/blkcast /mnt/a/file /mnt/b/file
 */
#include <blkcast.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_COPIES 8

int main(int argc, char **argv)
{
	struct blkcast_disk disks[MAX_COPIES];
	size_t count = (size_t)argc - 2, blocks[MAX_COPIES] = {0};
	struct blkcast *client;
	int fds[MAX_COPIES];
	char block[65536];

	if (argc < 3 || count > MAX_COPIES)
		errx(2, "usage: local_copies RUN_DIR COPY...");
	/* On failure the client is NULL, and every pick is the preferred copy. */
	int failure = blkcast_open(argv[1], &client);
	if (failure)
		warnx("reading without forecasts: %s", strerror(-failure));
	for (size_t i = 0; i < count; i++) {
		fds[i] = open(argv[2 + i], O_RDONLY);
		if (fds[i] < 0 || blkcast_find_fd(fds[i], &disks[i]) < 0)
			err(1, "%s", argv[2 + i]);
	}

	for (off_t offset = 0;;) {
		size_t copy = blkcast_pick(client, disks, count, 0);
		ssize_t got = pread(fds[copy], block, sizeof(block), offset);

		if (got < 0 || fwrite(block, 1, (size_t)got, stdout) != (size_t)got)
			err(1, "%s", argv[2 + copy]);
		if (got == 0)
			break;
		offset += got;
		blocks[copy]++;
	}

	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "%zu blocks from %s\n", blocks[i], argv[2 + i]);
	blkcast_close(client);
	return fflush(stdout) != 0;
}
