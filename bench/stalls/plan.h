/* What the benchmark of stalls will do, drawn from a seed: the disks, the processes, the incidents.
 */
#ifndef BENCH_STALLS_PLAN_H
#define BENCH_STALLS_PLAN_H

#include <stdbool.h>
#include <stddef.h>

#include "base/units.h"
#include "bench/emussd/timing.h"
#include "model/trace/io.h"

#define PLAN_MAX_DISKS 16 /* with incidents, and as many without */
#define PLAN_MAX_INCIDENTS 256
#define PLAN_MAX_ACTORS 1024
#define PLAN_HISTORY_NS (30 * NS_PER_S) /* of steady load before anything is planted */
#define PLAN_SHORTEST_SLOT_NS (14 * NS_PER_S)
#define PLAN_MAX_DEPTH 64
#define PLAN_DATA_BYTES (16 << 20) /* reads and writes stay below this, and discards above */
#define NO_ACTOR SIZE_MAX

enum incident_kind {
	KIND_WRITER,
	KIND_READER,
	KIND_TRIM,
	KIND_FLUSH_STORM,
	KIND_FULL_CACHE, /* a writer does little harm, until the drive's cache is full */
	KIND_FREEZE,
	KIND_SLOW,
	KIND_ERRORS,
	KIND_CAP, /* every steady reader and writer speeds up, and together they pass the cap */
	KINDS
};

struct kind_text {
	const char *name, *cause;
};

struct kind_text kind_text(enum incident_kind kind);

/* Times count from the start of the run. */
struct span {
	int64_t start_ns, end_ns;
};

enum role { ROLE_STEADY, ROLE_BURSTY, ROLE_NEWCOMER, ROLE_CULPRIT };

/* One process, with one kind of I/O on one disk. An actor of IO_FLUSH writes before each flush. */
struct actor {
	char name[16];
	size_t disk;
	enum role role;
	struct span life;
	enum io_op op;
	uint64_t bytes;
	unsigned depth;	 /* the most in flight */
	unsigned burst;	 /* I/Os that fall due together */
	double rate;	 /* bursts a second; 0 for as fast as it can */
	bool at_random;	 /* Poisson arrivals, and otherwise even ones */
	bool catches_up; /* after a wait it sends up to a second's worth of what it missed */
	int64_t works_ns, rests_ns; /* in turn, if it rests at all */
	uint64_t seed;
	int pid; /* once it has started */
};

struct incident {
	enum incident_kind kind;
	size_t disk;
	struct span span;
	size_t culprit; /* or NO_ACTOR */
	bool has_newcomer;
	char command[64]; /* for the emulator at the start, or empty */
	double rise;	  /* of KIND_CAP */
};

struct plan_settings {
	uint64_t seed, disks, quiet_disks;
	uint64_t incidents; /* on each disk that is not quiet */
	int64_t time_ns; /* after the history; at least PLAN_SHORTEST_SLOT_NS for each incident */
};

struct plan {
	struct plan_settings settings;
	int64_t end_ns;
	size_t disk_count, incident_count, actor_count;
	struct timing_settings disks[2 * PLAN_MAX_DISKS]; /* the quiet ones come last */
	struct incident incidents[PLAN_MAX_INCIDENTS];
	struct actor actors[PLAN_MAX_ACTORS];
};

void plan_draw(struct plan *plan, const struct plan_settings *settings);

const char *plan_disk_type(size_t disk);

#endif
