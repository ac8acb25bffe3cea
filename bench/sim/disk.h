/* A simulated disk and its faults. All times are in seconds. */
#ifndef BENCH_SIM_DISK_H
#define BENCH_SIM_DISK_H

#include "bench/sim/nvme.h"

#define SIM_MAX_CHANNELS 64
#define DISK_FIRST_BOUT 0.37 /* into the phase, so that bouts do not start on the agent's ticks */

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

	/*
	 * With any dies, this drive serves the I/O, in place of the fields from `service` to
	 * `channels`. `flush` and `tail` then add to its times. The rest apply as they are.
	 */
	struct nvme_spec nvme;

	double sequential; /* the service time of I/O that goes on from the last */
	double delay;	   /* added to every I/O, and holding up no other */
	unsigned tags;	   /* the most that the driver takes. The rest wait before it */
	bool flush_blocks; /* nothing else is served until a flush has ended */
	bool rotational;   /* so it says */

	/* The logarithm of the service time walks at random, and is drawn back to its middle. */
	double wander;	    /* its standard deviation */
	double wander_time; /* in which it forgets where it was */
	double wander_most; /* times, either way */
};

/* What lasts from one phase to the next. Zero it. */
struct disk_state {
	double began; /* the phase */
	double last_end, channel_free[SIM_MAX_CHANNELS], bus_free;
	double paid_until[2]; /* for each bucket, when it will be full again */
	double wandered_at, log_wander, wander;
	unsigned in_flight;
	struct nvme_drive drive;
};

struct disk_request {
	enum io_op op;
	uint32_t bytes;
	bool sequential;
	double now;
};

void disk_begin(struct disk_state *state, const struct sim_disk *disk, double now);

/* Returns when it ends. Nothing is served before `*ready`, which this may put off. */
double disk_serve(struct disk_state *state, const struct sim_disk *disk,
		  const struct disk_request *request, double *ready, struct random *random);

/* About how long such an I/O takes when the disk is quiet and well. */
double disk_quiet_time(const struct sim_disk *disk, enum io_op op, uint32_t bytes);

/* About how much of the whole disk's time it takes: 1 over the most that it serves a second. */
double disk_cost(const struct sim_disk *disk, enum io_op op, uint32_t bytes, bool sequential);

/* With all its service times multiplied. Its faults come when they did, and last as long. */
struct sim_disk disk_scaled(struct sim_disk disk, double scale);

#endif
