/* A made-up disk and the jobs that use it, on a simulated clock. Times are in seconds. */
#ifndef TESTS_MODEL_STALL_SCENE_H
#define TESTS_MODEL_STALL_SCENE_H

#include "model/stall/replay.h"

/* It sends `rate` I/Os a second at random, or else keeps `depth` in flight. */
struct job {
	const char *name; /* jobs of one name are one owner */
	enum io_op op;
	uint32_t bytes;
	double rate;
	unsigned depth;
	double from, until;  /* `until` is the scene's end if 0 */
	double every, lasts; /* if set, it runs only for so long in each period */
	bool forks;	     /* each I/O is a new process's */
};

#define FIRST_JOB_PID 100

/* It comes again at intervals of `every`, and stops at `until`, if they are set. */
struct fault {
	enum { NO_FAULT, FREEZE, SLOW, FAIL, FAIL_OVER, MISS_EVENTS } kind;
	double from, lasts, every;
	double latency; /* added to each I/O, but for a freeze */
	double until;
};

/* I/Os take the first free channel. A flush or discard takes them all. */
struct scene {
	double seconds;
	unsigned channels;
	double latency, bytes_per_s; /* of one channel */
	double flush_latency, discard_bytes_per_s;
	double iops; /* a cap, if set */
	uint64_t seed;
	struct fault faults[5];
	struct job jobs[8];
};

/* A small SSD with a steady database, a logger that syncs, and a bursty neighbour: jobs 0 to 3. */
struct scene usual_scene(uint64_t seed);
#define NEW_JOB 4

struct stall_list stalls_of_scene(const struct scene *scene);

#endif
