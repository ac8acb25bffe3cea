/* A simulated disk under a simulated load, one I/O at a time. All times are in seconds. */
#ifndef BENCH_SLOWNESS_SIMULATOR_H
#define BENCH_SLOWNESS_SIMULATOR_H

#include "base/random.h"
#include "bench/slowness/watcher.h"

#define SIM_JOBS 3
#define SIM_MAX_CHANNELS 64

/* A field that is 0 has no effect. */
struct sim_disk {
	double service;	   /* the mean for one read or write, apart from its transfer */
	double spread;	   /* the standard deviation of its logarithm */
	double speed;	   /* bytes a second, shared by all I/O */
	unsigned channels; /* I/Os served at once; 0 for any number */
	double flush, discard;
	double discard_speed; /* bytes a second, during which nothing else is served */
	bool reorders;	      /* seeks get shorter as the queue grows */

	/* A token bucket for each, which holds `credit` seconds of it and is filled every `refill`.
	 */
	double cap_iops, cap_bytes, credit, refill;
	double rest, waking;

	double slower;		 /* times, for everything, or with `period` only during `bout` */
	double slower_from;	 /* into the phase */
	double slower_reads;	 /* times, for reads alone */
	double doubles_in;	 /* the service time keeps growing */
	double period, bout;	 /* each period starts with a bout */
	bool freezes;		 /* nothing is served during a bout */
	double tail_share, tail; /* of the I/Os, that take this long instead */
	double fail_share, fail; /* likewise, and then fail */
};

struct sim_job {
	enum io_op op;
	uint32_t bytes;
	unsigned depth; /* the most in flight; 0 for no job */
	double rate;	/* a second; 0 for as many as the depth allows */
	bool paced;	/* or else arrivals are Poisson */
	unsigned batch; /* that arrive together */
	bool sequential;
};

struct sim_phase {
	int seconds;
	struct sim_disk disk;
	struct sim_job jobs[SIM_JOBS];
	bool starved, losing, resetting; /* see struct watcher_settings */
};

struct simulator {
	struct watcher *watcher;
	struct random random;
	double now, phase_began, last_end;
	double channel_free[SIM_MAX_CHANNELS], bus_free, ready;
	double paid_until[2]; /* for each bucket, when it will be full again */
	unsigned in_flight[SIM_JOBS];
};

struct simulator simulator_new(uint64_t seed, bool rotational);
void simulator_free(struct simulator *simulator);

/* Carries on from the last phase, and returns what was made of this one. */
struct outcome simulate(struct simulator *simulator, const struct sim_phase *phase);

#endif
