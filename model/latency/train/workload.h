/* A sketch of the load on a disk, to tell when it has changed enough to learn the disk again. */
#ifndef MODEL_LATENCY_TRAIN_WORKLOAD_H
#define MODEL_LATENCY_TRAIN_WORKLOAD_H

#include "model/trace/io.h"

#define WORKLOAD_MIN_IOS 500

/* Sums over reads and writes. Zero it to start. */
struct workload {
	double ios, writes;
	double log_bytes, log_latency, log_gap;
	int64_t last_issue_ns;
};

void workload_add(struct workload *workload, const struct io *io);

/* Names what has moved, or returns NULL if nothing has or if either has seen too little. */
const char *workload_shift(const struct workload *before, const struct workload *now);

#endif
