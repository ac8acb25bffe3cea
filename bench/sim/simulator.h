/* A simulated disk under a simulated load, one I/O at a time. All times are in seconds. */
#ifndef BENCH_SIM_SIMULATOR_H
#define BENCH_SIM_SIMULATOR_H

#include "bench/sim/disk.h"
#include "bench/sim/watcher.h"
#include "model/trace/flights.h"

#define SIM_JOBS 8
#define SIM_FIRST_PID 100 /* each job is a process, and they count up from this */

/* From `batch` on, a field that is 0 has no effect. */
struct sim_job {
	enum io_op op;
	uint32_t bytes;
	unsigned depth; /* the most in flight; 0 for no job */
	double rate;	/* a second; 0 for as many as the depth allows */
	bool paced;	/* or else arrivals are Poisson */
	unsigned batch; /* that arrive together */
	bool sequential;

	uint32_t owner;	     /* or else its place among the jobs, from 1 */
	unsigned sync_every; /* after so many, it waits for them, flushes, and waits for that */
	unsigned backlog;    /* the most that it still sends, of what fell due while it waited */
	double from, until;  /* into the phase */
	double works, rests; /* in turn */
};

struct sim_phase {
	int seconds;
	struct sim_disk disk;
	struct sim_job jobs[SIM_JOBS];
	bool starved, losing, resetting; /* see struct watcher_settings */
};

/* It is shown each I/O as that is issued, with the latency and outcome that it will have. */
struct sim_observer {
	void (*see)(void *context, const struct io *io);
	void *context;
};

struct trace_file;

struct job_state {
	double arrives, switches; /* when more falls due, and when it next starts or stops */
	bool working;
	uint64_t waiting;
	unsigned in_flight, unsynced;
	bool flushing;
};

struct simulator {
	struct watcher *watcher; /* NULL for a run that the agent has no part in */
	struct random random;
	double now;
	double ready; /* nothing is served before then */
	struct sim_observer observer;
	struct trace_file *trace; /* if set, it gets every I/O */

	struct sim_phase phase; /* its faults, and its rates that are not 0, may be changed */
	unsigned job_count;
	struct job_state jobs[SIM_JOBS];
	struct disk_state disk;
	struct flights untagged, unwatched;
};

struct simulator simulator_new(uint64_t seed, bool rotational);
struct simulator simulator_unwatched(uint64_t seed);
void simulator_free(struct simulator *simulator);

/* Carries on from the last phase, and returns what was made of this one. */
struct outcome simulate(struct simulator *simulator, const struct sim_phase *phase);

/* The same in steps, which pay no heed to the phase's `seconds`. */
void simulator_begin(struct simulator *simulator, const struct sim_phase *phase);
void simulator_run(struct simulator *simulator, double until);

#endif
