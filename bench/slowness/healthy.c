/*
 * The ways in which a healthy disk looks worse. In most, the disk stays as it is and its load
 * changes, so that it takes just the time expected at that load.
 */
#include "bench/slowness/changes.h"

#define WANDER_MOST 1.4 /* either way, so that the two ends are within HEALTHY_TIMES */

static double nvme_service(struct draw *draw)
{
	return between(draw, FASTEST_SERVICE, SLOWEST_NVME);
}

static struct sim_job saturating_writes(const struct sim_disk *disk, struct draw *draw,
					uint32_t smallest)
{
	struct sim_job writes = {.op = IO_WRITE, .bytes = size_between(draw, smallest, MIB)};

	writes.depth = count_between(draw, 4, 64);
	return flat_out(disk, writes, draw->most_iops);
}

void unchanged(struct sim_case *drawn, struct draw *draw)
{
}

static void meet_a_cap(struct sim_case *drawn, struct draw *draw, bool by_bytes, double credit)
{
	struct sim_disk *disk = &drawn->before.disk;
	double cap = by_bytes ? between(draw, 20, 2000) : between(draw, 100, 50000);
	struct sim_job reads = {.op = IO_READ, .paced = drawn->before.jobs[JOB_READS].paced};

	cap = fmin(cap, draw->most_iops);
	reads.bytes = by_bytes ? size_between(draw, 64 * KIB, MIB) : 4 * KIB;
	*disk = draw_cloud_volume(draw, between(draw, 0.2e-3, 2e-3));
	disk->cap_iops = by_bytes ? 0 : cap;
	disk->cap_bytes = by_bytes ? cap * reads.bytes : 0;
	disk->speed = fmax(disk->speed, 2 * cap * reads.bytes);
	disk->credit = credit;
	disk->refill = chance(draw, 0.3) ? between(draw, 0.01, 0.1) : 0;
	reads.rate = cap * between(draw, 0.2, 0.75);
	reads.depth = (unsigned)fmax(count_between(draw, 4, 128), 4 * cap * disk->service);
	case_only_job(drawn, reads);
	drawn->after.jobs[JOB_READS].rate = cap * between(draw, 1, 5);
}

void iops_cap(struct sim_case *drawn, struct draw *draw)
{
	meet_a_cap(drawn, draw, false, between(draw, 0.01, 1));
}

void bytes_cap(struct sim_case *drawn, struct draw *draw)
{
	meet_a_cap(drawn, draw, true, between(draw, 0.01, 1));
}

/* The load is no greater, but now comes in bursts that wait for tokens. */
void bursts_meet_a_cap(struct sim_case *drawn, struct draw *draw)
{
	iops_cap(drawn, draw);
	case_carry_on(drawn);
	drawn->after.jobs[JOB_READS].batch =
		(unsigned)(drawn->after.disk.cap_iops * between(draw, 0.5, 4));
}

void credit_runs_out(struct sim_case *drawn, struct draw *draw)
{
	bool by_bytes = chance(draw, 0.5);

	meet_a_cap(drawn, draw, by_bytes, between(draw, 5, 60));
}

/* The agent never saw it below its cap. */
void credit_runs_out_unseen(struct sim_case *drawn, struct draw *draw)
{
	double cap = between(draw, 100, 300), burst = between(draw, 3, 10);

	drawn->before.disk = (struct sim_disk){.service = 0.6e-3, .spread = 0.2, .cap_iops = cap};
	drawn->before.disk.credit = (burst - 1) * (drawn->before.seconds + 10);
	case_only_job(drawn,
		      (struct sim_job){
			      .op = IO_READ, .bytes = 4 * KIB, .depth = 16, .rate = cap * burst});
}

void wandering(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk disk = draw_cloud_volume(draw, between(draw, 0.2e-3, 4e-3));

	draw_wander(draw, &disk, WANDER_MOST);
	disk.wander_time = between(draw, 60, 600);
	case_on_disk(drawn, draw, disk);
}

/* The cache is a bucket that fills at the speed of the flash behind it. */
void write_cache_runs_out(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk *disk = &drawn->before.disk;
	struct sim_job *jobs = drawn->before.jobs;

	*disk = (struct sim_disk){.service = 100e-6, .spread = 0.4, .channels = 16};
	disk->cap_bytes = between(draw, 150e6, 600e6);
	disk->speed = disk->cap_bytes * between(draw, 2, 8);
	disk->credit = between(draw, 10, 60);
	jobs[JOB_READS] = (struct sim_job){
		.op = IO_READ, .bytes = 4 * KIB, .depth = 16, .rate = between(draw, 50, 500)};
	jobs[JOB_WRITES] = (struct sim_job){
		.op = IO_WRITE, .bytes = MIB, .depth = 8, .rate = between(draw, 3, 30)};
	case_carry_on(drawn);
	drawn->after.jobs[JOB_WRITES].rate = 0;
}

/* Its throughput falls by 2 to 25 times. */
void consumer_cache_fills(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk disk = draw_consumer_nvme(draw, nvme_service(draw));
	struct sim_job writes = saturating_writes(&disk, draw, 128 * KIB);

	disk.nvme.slc_bytes = job_iops(&disk, &writes) * writes.bytes * between(draw, 2, 15);
	writes.sequential = chance(draw, 0.7);
	drawn->before.disk = disk;
	case_only_job(drawn, draw_steady(draw, &disk, IO_READ, 4 * KIB, LEAST_IOPS, 0.05));
	drawn->after.jobs[JOB_WRITES] = writes;
}

/* Returns the drive as it is once garbage collection has set in. */
static struct sim_disk start_fresh(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk disk = draw_data_centre_nvme(draw, nvme_service(draw));

	disk.nvme.amplification = 1;
	drawn->before.disk = disk;
	drawn->before.jobs[JOB_READS] = draw_steady(draw, &disk, IO_READ, 4 * KIB, LEAST_IOPS, 0.1);
	disk.nvme.amplification = between(draw, 1.3, 7);
	return disk;
}

static void collect_soon(struct sim_case *drawn, struct draw *draw)
{
	const struct sim_job *writes = &drawn->before.jobs[JOB_WRITES];

	drawn->after.disk.nvme.free_bytes =
		job_iops(&drawn->before.disk, writes) * writes->bytes * between(draw, 0.3, 4);
}

void collection_under_saturation(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk collecting = start_fresh(drawn, draw);

	drawn->before.jobs[JOB_WRITES] = saturating_writes(&drawn->before.disk, draw, 4 * KIB);
	if (chance(draw, 0.3))
		drawn->before.jobs[JOB_READS].depth = 0;
	case_carry_on(drawn);
	drawn->after.disk = collecting;
	collect_soon(drawn, draw);
}

void collection_under_paced_writes(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk collecting = start_fresh(drawn, draw);
	struct sim_job *writes = &drawn->after.jobs[JOB_WRITES];
	uint32_t bytes = size_between(draw, 4 * KIB, 128 * KIB);

	case_carry_on(drawn);
	drawn->after.disk = collecting;
	*writes = draw_steady(draw, &collecting, IO_WRITE, bytes,
			      0.1 / disk_cost(&collecting, IO_WRITE, bytes, false), 0.9);
	case_make_healthy(drawn, &writes->rate);
	drawn->before.jobs[JOB_WRITES] = *writes;
	collect_soon(drawn, draw);
}

/* They are in its history too. */
void regular_pauses(struct sim_case *drawn, struct draw *draw)
{
	drawn->before.disk.freezes = true;
	drawn->before.disk.period = between(draw, 0.3, 10);
	drawn->before.disk.bout = drawn->before.disk.period * between(draw, 0.005, 0.05);
	case_carry_on(drawn);
}

static void turn_random(struct sim_case *drawn, struct draw *draw, enum io_op op, uint32_t largest)
{
	const struct sim_disk *disk = &drawn->before.disk;
	struct sim_job job = {
		.op = op, .bytes = size_between(draw, 4 * KIB, largest), .sequential = true};

	job.depth = count_between(draw, 1, 32);
	job.rate = draw_rate(draw, disk, &job, 50, 0.3);
	case_only_job(drawn, chance(draw, 0.3) ? flat_out(disk, job, draw->most_iops) : job);
	drawn->after.jobs[JOB_READS].sequential = false;
}

static struct sim_disk flash_that_minds_order(struct draw *draw)
{
	if (chance(draw, 0.6))
		return draw_data_centre_nvme(draw, nvme_service(draw));
	struct sim_disk disk = draw_plain_disk(draw, between(draw, 0.2e-3, 0.9e-3));

	disk.sequential = between(draw, 20e-6, 100e-6);
	return disk;
}

void flash_turns_random(struct sim_case *drawn, struct draw *draw)
{
	drawn->before.disk = flash_that_minds_order(draw);
	turn_random(drawn, draw, IO_READ, 4 * KIB);
}

void hard_disk_turns_random(struct sim_case *drawn, struct draw *draw)
{
	drawn->before.disk = draw_hard_disk(draw, between(draw, 4e-3, SLOWEST_SERVICE));
	turn_random(drawn, draw, IO_READ, 128 * KIB);
}

void writes_turn_random(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk *disk = &drawn->before.disk;

	*disk = chance(draw, 0.3) ? draw_hard_disk(draw, between(draw, 4e-3, SLOWEST_SERVICE))
				  : flash_that_minds_order(draw);
	if (disk->nvme.dies)
		disk->nvme.amplification = between(draw, 2, 7);
	turn_random(drawn, draw, IO_WRITE, 128 * KIB);
}

void deeper_queue(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job *reads = &drawn->after.jobs[JOB_READS];

	reads->depth = count_between(draw, 8, 256);
	*reads = flat_out(&drawn->after.disk, *reads, draw->most_iops);
}

/* Half of the I/Os are writes, as in the study of real drives. */
void mixed_load_saturates(struct sim_case *drawn, struct draw *draw)
{
	const struct sim_disk *disk = &drawn->before.disk;
	struct sim_job job = {.bytes = 2 * KIB,
			      .depth = count_between(draw, 16, 256),
			      .paced = chance(draw, 0.5)};
	double most;

	do {
		job.bytes *= 2;
		most = 1 / fmax(disk_cost(disk, IO_READ, job.bytes, false),
				disk_cost(disk, IO_WRITE, job.bytes, false));
	} while (2 * most > draw->most_iops && job.bytes < MIB);
	job.rate = most * between(draw, 0.02, 0.25);
	drawn->before.jobs[JOB_READS] = drawn->before.jobs[JOB_WRITES] = job;
	drawn->before.jobs[JOB_WRITES].op = IO_WRITE;
	case_carry_on(drawn);

	/* It rises in three steps. */
	double added = (most * between(draw, 1, 1.5) - job.rate) / 3, step = between(draw, 0.1, 8);
	for (unsigned j = JOB_OTHER; j < SIM_JOBS; j++) {
		unsigned steps = (j - JOB_OTHER) / 2;

		drawn->after.jobs[j] = drawn->after.jobs[j % 2];
		drawn->after.jobs[j].owner = j % 2 + 1;
		drawn->after.jobs[j].rate = added;
		drawn->after.jobs[j].from = steps * step;
		drawn->after.jobs[j].depth /= 4;
	}
}

void batches(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job *reads = &drawn->after.jobs[JOB_READS];

	case_only_job(drawn, draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, 20, 0.6));
	reads->batch = count_between(draw, 8, 128);
	reads->depth += 256;
}

void backup(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job job = {.op = chance(draw, 0.5) ? IO_READ : IO_WRITE, .sequential = true};

	job.bytes = size_between(draw, 128 * KIB, MIB);
	job.depth = count_between(draw, 1, 32);
	drawn->after.jobs[JOB_OTHER] = flat_out(&drawn->after.disk, job, draw->most_iops);
}

static void set_flush(struct sim_disk *disk, double flush)
{
	*(disk->nvme.dies ? &disk->nvme.flush : &disk->flush) = flush;
}

void more_fsync(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job flushes = {.op = IO_FLUSH, .depth = chance(draw, 0.5), .rate = 2};

	set_flush(&drawn->before.disk, between(draw, 1e-3, 30e-3));
	drawn->before.jobs[JOB_OTHER] = flushes;
	case_carry_on(drawn);
	drawn->after.jobs[JOB_WRITES] = (struct sim_job){
		.op = IO_WRITE, .bytes = 16 * KIB, .depth = 4, .rate = between(draw, 30, 300)};
	drawn->after.jobs[JOB_OTHER] =
		(struct sim_job){.op = IO_FLUSH, .depth = 1, .rate = between(draw, 20, 300)};
}

/* Before, half of the writers flushed seldom, and half never. */
void fsync_every_write(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job *writes = &drawn->before.jobs[JOB_WRITES];

	set_flush(&drawn->before.disk, 8e-3);
	*writes = (struct sim_job){
		.op = IO_WRITE, .bytes = 4 * KIB, .depth = 1, .paced = chance(draw, 0.5)};
	writes->rate = fmin(between(draw, 20, 1000),
			    0.2 / disk_cost(&drawn->before.disk, IO_WRITE, 4 * KIB, false));
	writes->sync_every = chance(draw, 0.5) ? (unsigned)(writes->rate * between(draw, 1, 5)) : 0;
	case_carry_on(drawn);
	drawn->after.jobs[JOB_WRITES].sync_every = 1;
}

void fstrim(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job trim = {.op = IO_DISCARD,
			       .bytes = size_between(draw, MIB, 256 * MIB),
			       .depth = 1,
			       .paced = true};

	drawn->after.disk.discard_speed = between(draw, 0.3e9, 10e9);
	trim.rate = drawn->after.disk.discard_speed / trim.bytes * between(draw, 0.3, 0.9);
	drawn->after.jobs[JOB_OTHER] = trim;
}

static void read_seldom(struct sim_case *drawn, double gap, unsigned batch)
{
	drawn->after.jobs[JOB_READS] = (struct sim_job){.op = IO_READ,
							.bytes = 4 * KIB,
							.depth = 32,
							.rate = batch / gap,
							.paced = true,
							.batch = batch};
	drawn->after.jobs[JOB_WRITES].depth = 0;
	drawn->after.seconds = 600;
}

/* Link power management, unloaded heads, or a motor that has stopped. */
void waking(struct sim_case *drawn, struct draw *draw)
{
	double rest = between(draw, 0.1, 60), gap = rest * between(draw, 1.5, 3);

	drawn->after.disk.rest = rest;
	drawn->after.disk.waking = rest * between(draw, 0.02, 0.25);
	read_seldom(drawn, gap, count_between(draw, 1, 16));
}

void sleeps_between_reads(struct sim_case *drawn, struct draw *draw)
{
	double gap = between(draw, 0.12, 10);

	drawn->before.disk = draw_consumer_nvme(draw, nvme_service(draw));
	case_only_job(drawn, draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, 100, 0.3));
	read_seldom(drawn, gap, chance(draw, 0.6) ? 1 : count_between(draw, 2, 16));
	drawn->after.jobs[JOB_READS].paced = chance(draw, 0.5);
}

/* Too short and too seldom to be lasting. */
void hiccups(struct sim_case *drawn, struct draw *draw)
{
	drawn->after.disk.freezes = chance(draw, 0.5);
	drawn->after.disk.slower = between(draw, 10, 100);
	drawn->after.disk.period = between(draw, 40, 200);
	drawn->after.disk.bout = between(draw, 0.3, 4);
}

void agent_starved(struct sim_case *drawn, struct draw *draw)
{
	hiccups(drawn, draw);
	drawn->after.losing = chance(draw, 0.5);
	drawn->after.starved = !drawn->after.losing;
}
