#include "bench/slowness/day_load.h"

#define LIGHT_JOBS 3
#define MOST_LIGHT_IOPS 100

/* A heavy job ends when it has sent about this many. */
#define FLAT_OUT_IOS 300000
#define BACKUP_IOS 150000

static struct sim_job light_job(struct draw *draw, double rate)
{
	struct sim_job job = {.op = chance(draw, 0.55) ? IO_READ : IO_WRITE, .rate = rate};

	job.bytes = chance(draw, 0.5) ? 4 * KIB : size_between(draw, 8 * KIB, MIB);
	job.depth = count_between(draw, 1, 32);
	job.paced = chance(draw, 0.4);
	job.sequential = chance(draw, 0.3);
	if (chance(draw, 0.25))
		job.batch = count_between(draw, 2, 128);
	if (job.op == IO_WRITE && chance(draw, 0.5))
		job.sync_every = chance(draw, 0.5) ? 1 : count_between(draw, 2, 64);
	return job;
}

static struct sim_job short_flat_out_job(struct draw *draw, const struct sim_disk *disk)
{
	struct sim_job job = light_job(draw, 0);

	job.depth = count_between(draw, 1, 128);
	job = flat_out(disk, job, fmin(draw->most_iops, FLAT_OUT_IOS / 2.0));
	job.until = fmin(between(draw, 2, 120), FLAT_OUT_IOS / job_iops(disk, &job));
	return job;
}

static struct sim_job backup(struct draw *draw, const struct sim_disk *disk)
{
	struct sim_job job = {.op = chance(draw, 0.5) ? IO_READ : IO_WRITE, .sequential = true};

	job.bytes = size_between(draw, 256 * KIB, MIB);
	job.depth = count_between(draw, 1, 32);
	job = flat_out(disk, job, draw->most_iops);
	job.until = BACKUP_IOS / job_iops(disk, &job);
	return job;
}

static struct sim_job trim(struct draw *draw)
{
	struct sim_job job = {
		.op = IO_DISCARD, .bytes = size_between(draw, 16 * MIB, 1024 * MIB), .depth = 1};

	job.rate = between(draw, 5, 200);
	job.until = between(draw, 2, 120);
	return job;
}

struct sim_phase day_load_draw(struct draw *draw, const struct sim_disk *disk)
{
	struct sim_phase phase = {.seconds = (int)count_between(draw, 3, 1800), .disk = *disk};
	size_t jobs = chance(draw, 0.15) ? 0 : 1 + random_below(&draw->random, LIGHT_JOBS);
	double rate = between(draw, 1, MOST_LIGHT_IOPS), pick = random_unit(&draw->random);

	for (size_t j = 0; j < jobs; j++)
		phase.jobs[j] = light_job(draw, rate / (double)jobs);
	if (pick < 0.03)
		phase.jobs[LIGHT_JOBS] = short_flat_out_job(draw, disk);
	else if (pick < 0.045)
		phase.jobs[LIGHT_JOBS] = backup(draw, disk);
	else if (pick < 0.055)
		phase.jobs[LIGHT_JOBS] = trim(draw);
	return phase;
}
