/* The real drives' figures, from the study's two tables. */
#ifndef BENCH_NVME_REAL_H
#define BENCH_NVME_REAL_H

#include "base/error.h"
#include "bench/nvme/measure.h"

#define REAL_MAX_POINTS 32

struct real_drive {
	struct load_point points[REAL_MAX_POINTS];
	size_t point_count;

	/* Of the seconds of writing, without garbage collection and with it. */
	struct real_writing {
		double seconds, host_bytes, media_bytes;
	} writing[2];
};

/* Adds to zeroed drives, which are in the order of nvme_models. */
int real_load(struct real_drive drives[NVME_MODELS], const char *folder, struct error *err);

#endif
