/*
 * Open-loop load on one io_uring: reads and other tenants' I/O arrive at Poisson times, whatever
 * the disks are doing, and a read's latency counts from when it was due.
 */
#ifndef BENCH_LOADGEN_ENGINE_H
#define BENCH_LOADGEN_ENGINE_H

#include "base/error.h"
#include "bench/loadgen/policy.h"

#define ENGINE_BLOCK_BYTES 4096
#define ENGINE_WRITE_BYTES 65536
#define ENGINE_MAX_READ_BYTES (1 << 20)
#define ENGINE_MAX_SIZES 32

struct target {
	int fd; /* opened with O_DIRECT; -1 for no writer */
	uint64_t bytes;
};

struct load {
	struct target read[REPLICAS], write[REPLICAS];
	uint64_t reads_a_second, readers;		 /* each read belongs to a random reader */
	uint64_t writes_a_second, tenant_reads_a_second; /* on each disk */
	uint64_t sizes[ENGINE_MAX_SIZES], size_count;	 /* each is as likely as the others */
	uint64_t channels[REPLICAS];			 /* as told to the ideal rule */
	bool prefer_in_turn;				 /* and not always the primary */
};

/* Runs with the same seed send the same I/O at the same times, whatever the policy. */
struct run {
	uint64_t seed;
	int64_t lead_in_ns; /* reads that fall due during it are sent and not measured */
	int64_t measured_ns;
};

/* Its arrays are the engine's, and last until the next run. */
struct outcome {
	int64_t *latencies_ns, *verdict_ages_ns;
	size_t reads, ages, extra_reads, off_primary, moved;
};

struct engine;

struct engine *engine_new(const struct load *load, int64_t longest_run_ns, struct error *err);
void engine_free(struct engine *engine);

/* Tells the ideal rule each disk's usual service time, by timing reads on the idle disks. */
int engine_time_disks(struct engine *engine, struct error *err);

/* Returns once every I/O that it sent has completed. */
int engine_run(struct engine *engine, struct router *router, struct run run,
	       struct outcome *outcome, struct error *err);

/* Sorts the times. NaN if there are none. */
double percentile_ns(int64_t *ns, size_t count, double percent);

#endif
