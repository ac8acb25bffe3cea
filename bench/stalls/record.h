/* What happened, as the processes themselves saw it. It is a file that they all map. */
#ifndef BENCH_STALLS_RECORD_H
#define BENCH_STALLS_RECORD_H

#include "base/error.h"
#include "bench/stalls/plan.h"

#define TICK_NS (100 * NS_PER_MS)

/* Of the I/Os that a process sent in some time. A wait is from the system call to the answer. */
struct seen {
	uint64_t ios, failed;
	uint64_t bytes; /* read and written, as iotop counts them */
	int64_t waited_ns, worst_ns;
};

struct record {
	struct plan plan;
	char disk_names[2 * PLAN_MAX_DISKS][32];
	int64_t began_ns, began_wall_ns;
	size_t ticks;
	struct seen seen[]; /* for each actor, one for each tick */
};

/* Both return NULL on failure. A record stays mapped until the program ends. */
struct record *record_create(const char *path, const struct plan *plan, struct error *err);
const struct record *record_open(const char *path, struct error *err);

void record_add(struct record *record, size_t actor, int64_t sent_ns, struct seen io);

/* Over every tick that the span touches. */
struct seen record_sum(const struct record *record, size_t actor, struct span span);

void seen_add(struct seen *sum, struct seen more);

#endif
