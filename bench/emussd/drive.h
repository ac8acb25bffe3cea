/*
 * The emulated drive: a FUSE filesystem of one file, held in memory, that answers late on purpose.
 */
#ifndef BENCH_EMUSSD_DRIVE_H
#define BENCH_EMUSSD_DRIVE_H

#include <stdio.h>

#include "bench/emussd/timing.h"

struct drive_settings {
	uint64_t bytes;
	FILE *control;		       /* NULL for none; reading it must not block */
	struct timing_settings timing; /* it is sick from SIGUSR1 until SIGUSR2 */
};

/*
 * Mounts on `folder`, where any name is then the one file, and closes `ready` after writing a byte
 * to it. Serves until the filesystem is unmounted and the file closed. Returns an exit status.
 */
int drive_serve(const struct drive_settings *settings, const char *folder, int ready);

#endif
