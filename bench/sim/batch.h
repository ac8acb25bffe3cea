/* The options that the simulated benchmarks share, and the running of their cases. */
#ifndef BENCH_SIM_BATCH_H
#define BENCH_SIM_BATCH_H

#include <stddef.h>

#include "bench/sim/trace_file.h"
#include "tools/options.h"

#define BATCH_OPTIONS 7

struct batch {
	uint64_t seed, cases, most_iops, threads;
	const char *kind, *trace_path;
	bool list;
	struct trace_file *trace; /* while the one case that is to be written runs */
};

/* Sets the defaults, and fills in the first BATCH_OPTIONS rows of the table. */
void batch_options(struct batch *batch, uint64_t cases, struct option_row *table);

/* Whether that kind is to be run. */
bool batch_wants(const struct batch *batch, const char *kind);

/*
 * Given how many kinds are wanted, complains of options that do not fit, as options_parse does.
 * A trace is of one case.
 */
int batch_check(struct batch *batch, size_t kinds, const struct usage_text *usage);

typedef void batch_case_fn(void *context, size_t index);

int batch_run(struct batch *batch, size_t count, batch_case_fn *run, void *context,
	      struct error *err);

/* Zeroed. Exits if out of memory. */
void *batch_array(size_t count, size_t bytes);

#endif
