/* The study's two experiments, on a simulated drive. */
#ifndef BENCH_NVME_MEASURE_H
#define BENCH_NVME_MEASURE_H

#include "bench/sim/models.h"

enum figure { FIGURE_MEAN, FIGURE_P50, FIGURE_P99, FIGURES };

struct load_point {
	double iops; /* offered: random I/O of 4 KiB, half of it writes */
	double us[IO_WRITE + 1][FIGURES];
};

/* Over that many I/Os, after half as many to fill the buffer. */
struct load_point measure_load(const struct nvme_model *model, double iops, size_t ios);

/* The factor by which they differ, either way, less 1. */
double measure_error(double real, double simulated);

struct cliff {
	double before_mb_per_s, after_mb_per_s;
};

/* Random writes, flat out, until garbage collection with that amplification has set in. */
struct cliff measure_cliff(const struct nvme_model *model, double amplification);

#endif
