/* Healthy disks and their loads, at random. */
#ifndef BENCH_SIM_DRAW_H
#define BENCH_SIM_DRAW_H

#include <math.h>

#include "bench/sim/simulator.h"

#define FASTEST_SERVICE 10e-6
#define SLOWEST_NVME 400e-6
#define SLOWEST_SERVICE 10e-3
#define LEAST_IOPS 5
#define MOST_IOPS 500000

#define KIB 1024U
#define MIB (KIB * KIB)

struct draw {
	struct random random;
	double most_iops; /* of one job */
};

/* Each `stream` gives other draws from the same seed. */
struct draw draw_new(uint64_t seed, uint64_t stream, double most_iops);

/* Uniform in the logarithm. */
static inline double between(struct draw *draw, double low, double high)
{
	return low * pow(high / low, random_unit(&draw->random));
}

static inline unsigned count_between(struct draw *draw, unsigned low, unsigned high)
{
	return (unsigned)between(draw, low, high + 1);
}

/* A power of two. */
static inline uint32_t size_between(struct draw *draw, uint32_t low, uint32_t high)
{
	return low << random_below(&draw->random, (size_t)log2((double)high / low) + 1);
}

static inline bool chance(struct draw *draw, double share)
{
	return random_unit(&draw->random) < share;
}

/* Each is given the time of a random read. Half of the data-centre drives collect garbage. */
struct sim_disk draw_data_centre_nvme(struct draw *draw, double service);
struct sim_disk draw_consumer_nvme(struct draw *draw, double service);
struct sim_disk draw_plain_disk(struct draw *draw, double service);
struct sim_disk draw_cloud_volume(struct draw *draw, double service);
struct sim_disk draw_hard_disk(struct draw *draw, double service);

/* Of any sort that has a service time between those. */
struct sim_disk draw_disk(struct draw *draw, double fastest, double slowest);

/* A volume's speed wanders over minutes to hours, by at most that factor either way. */
void draw_wander(struct draw *draw, struct sim_disk *disk, double most);

/* From `least` up to what takes that share of the disk, or else just the latter. */
double draw_rate(struct draw *draw, const struct sim_disk *disk, const struct sim_job *job,
		 double least, double share);

/* Paced or Poisson, at such a rate, and deep enough to keep it up. */
struct sim_job draw_steady(struct draw *draw, const struct sim_disk *disk, enum io_op op,
			   uint32_t bytes, double least, double share);

/* The job with no limit on its rate, but shallower or larger if it would pass `most_iops`. */
struct sim_job flat_out(const struct sim_disk *disk, struct sim_job job, double most_iops);

/* About how many it sends a second while it works. */
double job_iops(const struct sim_disk *disk, const struct sim_job *job);

#endif
