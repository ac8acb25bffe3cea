/* The emulated drive's timing: writes bring on garbage collection, during which all I/O is slow. */
#ifndef BENCH_EMUSSD_GC_H
#define BENCH_EMUSSD_GC_H

#include "base/random.h"

struct gc_settings {
	uint64_t every_bytes; /* 0 for never */
	int64_t lasts_ns;
	int64_t latency_ns; /* added to each I/O that arrives meanwhile */
	double jitter;	    /* each of the three varies by up to this share */
	uint64_t seed;
};

struct gc {
	struct gc_settings settings;
	struct random cycles, ios; /* apart, so that the stalls do not depend on the reads */
	int64_t bytes_left, ends_ns;
};

void gc_init(struct gc *gc, const struct gc_settings *settings);

/* How long to hold an I/O that arrives now. `written` is 0 for a read. */
int64_t gc_delay_ns(struct gc *gc, uint64_t written, int64_t now_ns);

#endif
