/*
 * The emulated drive: a FUSE filesystem of one file, held in memory, that answers late on purpose.
 */
#ifndef BENCH_EMUSSD_DRIVE_H
#define BENCH_EMUSSD_DRIVE_H

#include "bench/emussd/gc.h"

struct drive_settings {
	uint64_t bytes;
	int64_t latency_ns;	 /* added to every I/O */
	int64_t sick_latency_ns; /* in its place, from SIGUSR1 until SIGUSR2 */
	uint64_t bandwidth;	 /* bytes a second, shared by all I/O; 0 for no limit */
	struct gc_settings gc;
};

/*
 * Mounts on `folder`, where any name is then the one file, and closes `ready` after writing a byte
 * to it. Serves until the filesystem is unmounted and the file closed. Returns an exit status.
 */
int drive_serve(const struct drive_settings *settings, const char *folder, int ready);

#endif
