/* Counts the threads that are active on a disk: those that submitted I/O lately. */
#ifndef MODEL_TRACE_THREADS_H
#define MODEL_TRACE_THREADS_H

#include <stdint.h>

#include "base/units.h"

#define THREADS_HORIZON_NS (2 * NS_PER_S)
#define THREADS_MAX 1024 /* the count stops here */

/* Start it with threads_init. Times must not go backwards. */
struct threads {
	uint16_t count;
	uint16_t spare; /* unused entries, chained */
	uint16_t buckets[2 * THREADS_MAX];
	/* Entry 0 heads a ring of the active ones, from least to most recently seen. */
	struct thread_entry {
		int64_t seen_ns;
		uint32_t tid;
		uint16_t older, newer, chain;
	} entries[THREADS_MAX + 1];
};

void threads_init(struct threads *threads);

/* Both return the count. A `tid` of 0 is unknown, and not counted. */
uint16_t threads_saw(struct threads *threads, uint32_t tid, int64_t now_ns);
uint16_t threads_active(struct threads *threads, int64_t now_ns);

#endif
