/* Latencies since the agent started. The tracer counts, and any thread may read. */
#ifndef AGENT_TRACE_HISTOGRAM_H
#define AGENT_TRACE_HISTOGRAM_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "model/trace/io.h"

#define HISTOGRAM_BUCKETS 43 /* the last has no bound */

#define HISTOGRAM_DECADE(ns) 10 * (ns), 15 * (ns), 20 * (ns), 30 * (ns), 50 * (ns), 70 * (ns)

/* A bucket holds what is over the bound before, up to its own: from 10 us to 70 s. */
static const int64_t histogram_bounds_ns[HISTOGRAM_BUCKETS] = {
	HISTOGRAM_DECADE(INT64_C(1000)),       HISTOGRAM_DECADE(INT64_C(10000)),
	HISTOGRAM_DECADE(INT64_C(100000)),     HISTOGRAM_DECADE(INT64_C(1000000)),
	HISTOGRAM_DECADE(INT64_C(10000000)),   HISTOGRAM_DECADE(INT64_C(100000000)),
	HISTOGRAM_DECADE(INT64_C(1000000000)), INT64_MAX,
};

struct histogram {
	_Atomic uint64_t counts[HISTOGRAM_BUCKETS];
	_Atomic double sum_ns; /* 2^64 ns is only seven months of a queue of a thousand */
};

/* By op. A wait is counted at the issue, and a latency at an end that is a success. */
struct io_histograms {
	struct histogram latency[IO_DISCARD + 1], wait[IO_DISCARD + 1];
};

/* With one writer, a load and a store do for an atomic add. The search has no branch to miss. */
static inline void histogram_add(struct histogram *histogram, int64_t latency_ns)
{
	size_t at = 0;

	for (size_t left = HISTOGRAM_BUCKETS; left > 1; left -= left / 2)
		at += histogram_bounds_ns[at + left / 2 - 1] < latency_ns ? left / 2 : 0;
	atomic_store_explicit(&histogram->counts[at],
			      atomic_load_explicit(&histogram->counts[at], memory_order_relaxed) +
				      1,
			      memory_order_relaxed);
	atomic_store_explicit(&histogram->sum_ns,
			      atomic_load_explicit(&histogram->sum_ns, memory_order_relaxed) +
				      (double)latency_ns,
			      memory_order_relaxed);
}

#endif
