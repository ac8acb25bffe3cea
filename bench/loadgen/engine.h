/*
 * Open-loop load on one io_uring: reads and background writes arrive at Poisson times, whatever the
 * disks are doing, and a read's latency counts from when it was due.
 */
#ifndef BENCH_LOADGEN_ENGINE_H
#define BENCH_LOADGEN_ENGINE_H

#include "base/error.h"
#include "bench/loadgen/policy.h"

#define ENGINE_READ_BYTES 4096
#define ENGINE_WRITE_BYTES 65536

struct target {
	int fd; /* opened with O_DIRECT; -1 for no writer */
	uint64_t bytes;
};

struct load {
	struct target read[REPLICAS], write[REPLICAS];
	uint64_t reads_a_second, writes_a_second;
	uint64_t seed;
};

/* Its arrays are the engine's, and last until the next run. */
struct outcome {
	int64_t *latencies_ns, *verdict_ages_ns;
	size_t reads, ages, extra_reads, off_primary;
};

struct engine;

struct engine *engine_new(const struct load *load, int64_t longest_run_ns, struct error *err);
void engine_free(struct engine *engine);

/* Reads that fall due during `warm_up_ns` are sent and not measured. */
int engine_run(struct engine *engine, struct router *router, int64_t warm_up_ns, int64_t run_ns,
	       struct outcome *outcome, struct error *err);

#endif
