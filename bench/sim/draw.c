#include "bench/sim/draw.h"

#include "base/units.h"
#include "bench/sim/models.h"

#define MOST_AMPLIFICATION 7

struct draw draw_new(uint64_t seed, uint64_t stream, double most_iops)
{
	struct random random = {.state = random_next(&(struct random){.state = seed}) + stream};

	return (struct draw){.random = {.state = random_next(&random)}, .most_iops = most_iops};
}

static struct sim_disk scaled_nvme(struct nvme_spec spec, double service)
{
	return (struct sim_disk){.service = service,
				 .discard = service,
				 .nvme = nvme_scaled(spec, service / spec.read)};
}

struct sim_disk draw_data_centre_nvme(struct draw *draw, double service)
{
	struct nvme_spec spec = nvme_models[random_below(&draw->random, NVME_MODELS)].spec;

	spec.amplification = chance(draw, 0.5) ? between(draw, 1.3, MOST_AMPLIFICATION) : 1;
	return scaled_nvme(spec, service);
}

/* No consumer drive was measured, so these figures are assumed. */
struct sim_disk draw_consumer_nvme(struct draw *draw, double service)
{
	struct nvme_spec spec = nvme_models[random_below(&draw->random, NVME_MODELS)].spec;

	spec.dies = 16U << random_below(&draw->random, 2);
	spec.link_speed = between(draw, 3e9, 7e9);
	spec.amplification = 1;
	spec.slc_speed = spec.link_speed * between(draw, 0.4, 0.8);
	spec.program_speed = spec.slc_speed / between(draw, 2, 25);
	spec.slc_bytes = between(draw, 5e9, 100e9);
	spec.flush = between(draw, 0.5e-3, 6e-3);
	spec.discard_speed = between(draw, 5e9, 50e9);
	struct sim_disk disk = scaled_nvme(spec, service);

	/* Linux uses a state only if entering and leaving it take under 15 ms, or 100 ms. */
	disk.nvme.wake[0] = between(draw, 0.5e-3, 10e-3);
	disk.nvme.wake[1] = between(draw, 10e-3, 50e-3);
	return disk;
}

struct sim_disk draw_plain_disk(struct draw *draw, double service)
{
	static const unsigned channels[] = {1, 4, 16, 0};
	struct sim_disk disk = {.service = service, .discard = service};

	disk.spread = between(draw, 0.05, 0.6);
	disk.speed = between(draw, 200e6, 2e9) * fmax(1, 100e-6 / service);
	disk.channels = channels[random_below(&draw->random, COUNT_OF(channels))];
	disk.flush = service * between(draw, 1, 4);
	disk.tail_share = chance(draw, 0.5) ? between(draw, 0.001, 0.02) : 0;
	disk.tail = service * between(draw, 4, 20);
	return disk;
}

struct sim_disk draw_cloud_volume(struct draw *draw, double service)
{
	struct sim_disk disk = {.service = service, .flush = service / 2, .discard = service};

	disk.spread = between(draw, 0.1, 0.5);
	disk.cap_iops = between(draw, 3000, 80000);
	disk.cap_bytes = between(draw, 125e6, 1e9);
	disk.speed = disk.cap_bytes * between(draw, 2, 8);
	disk.credit = between(draw, 0.01, 1);
	disk.tail_share = between(draw, 0.0005, 0.005);
	disk.tail = service * between(draw, 4, 20);
	return disk;
}

struct sim_disk draw_hard_disk(struct draw *draw, double service)
{
	return (struct sim_disk){.service = service,
				 .spread = 0.4,
				 .speed = 150e6,
				 .channels = 1,
				 .flush = 2 * service,
				 .discard = service,
				 .reorders = true,
				 .sequential = between(draw, 0.1e-3, 0.4e-3),
				 .rotational = true};
}

struct sim_disk draw_disk(struct draw *draw, double fastest, double slowest)
{
	double service = between(draw, fastest, slowest);

	if (service < SLOWEST_NVME && chance(draw, 0.8))
		return chance(draw, 0.75) ? draw_data_centre_nvme(draw, service)
					  : draw_consumer_nvme(draw, service);
	if (service > 4e-3 && chance(draw, 0.6))
		return draw_hard_disk(draw, service);
	return service > 200e-6 && chance(draw, 0.5) ? draw_cloud_volume(draw, service)
						     : draw_plain_disk(draw, service);
}

void draw_wander(struct draw *draw, struct sim_disk *disk, double most)
{
	disk->wander = between(draw, 0.1, 0.3);
	disk->wander_time = between(draw, 120, 4 * 3600);
	disk->wander_most = most;
}

double draw_rate(struct draw *draw, const struct sim_disk *disk, const struct sim_job *job,
		 double least, double share)
{
	double most = fmin(draw->most_iops,
			   share / disk_cost(disk, job->op, job->bytes, job->sequential));

	return between(draw, fmin(least, most), most);
}

struct sim_job draw_steady(struct draw *draw, const struct sim_disk *disk, enum io_op op,
			   uint32_t bytes, double least, double share)
{
	struct sim_job job = {.op = op, .bytes = bytes, .paced = chance(draw, 0.5)};

	job.rate = draw_rate(draw, disk, &job, least, share);
	job.depth = (unsigned)fmax(count_between(draw, 1, 128),
				   ceil(4 * job.rate * disk_quiet_time(disk, op, bytes)));
	return job;
}

double job_iops(const struct sim_disk *disk, const struct sim_job *job)
{
	double time = disk_quiet_time(disk, job->op, job->bytes);

	if (job->sequential && job->op == IO_READ && disk->nvme.dies)
		time = disk_quiet_time(disk, IO_WRITE, job->bytes);
	else if (job->sequential && disk->sequential > 0)
		time += disk->sequential - disk->service;
	double cost = disk_cost(disk, job->op, job->bytes, job->sequential);

	if (job->op == IO_WRITE && disk->nvme.slc_bytes > 0)
		cost = job->bytes / disk->nvme.slc_speed;
	double most = fmin(job->depth / time, 1 / cost);

	return job->rate > 0 ? fmin(job->rate, most) : most;
}

struct sim_job flat_out(const struct sim_disk *disk, struct sim_job job, double most_iops)
{
	job.rate = 0;
	job.batch = 0;
	while (job_iops(disk, &job) > most_iops && job.depth > 1)
		job.depth /= 2;
	while (job_iops(disk, &job) > most_iops && job.bytes && job.bytes < 4 * MIB)
		job.bytes *= 2;
	return job;
}
