/* What the record says of a disk over some time: who suffered, and how much. */
#ifndef BENCH_STALLS_TRUTH_H
#define BENCH_STALLS_TRUTH_H

#include "bench/stalls/record.h"

/* A queue can take this long to drain after an incident. */
#define AFTERMATH_NS (3 * NS_PER_S)

struct harm {
	int64_t worst_ns; /* the longest wait of anyone but a culprit */
	double slowdown;  /* the steady processes' mean wait, over that of the history */
};

struct harm truth_harm(const struct record *record, size_t disk, struct span span);

/*
 * Whether a process of that name lost at least half as much time as the one that lost most. Where
 * I/O failed, whether some of its own did.
 */
bool truth_is_victim(const struct record *record, const struct incident *incident,
		     const char *name);

/*
 * Whether the disk really paused, though nothing was planted, as it can on a busy machine. A
 * process waited 50 ms and ten times its usual; or an I/O took twice as long as the worst of 99 in
 * 100 calm seconds; or the steady processes were five times as slow as usual for most of a second
 * or more.
 */
bool truth_is_real_pause(const struct record *record, size_t disk, struct span span);

#endif
