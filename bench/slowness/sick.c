/* The ways in which a disk falls sick. */
#include "bench/slowness/changes.h"

#define HARSHER 1.15
#define DECAYED_TIMES 5 /* plus SICK_PLUS: from then on a decay is to be found */
#define DECAY_IOS 2e6	/* about the most that one case of decay may cost */
#define FAILURES_TO_FIND 5

static void on_nvme(struct sim_case *drawn, struct draw *draw)
{
	case_on_disk(drawn, draw,
		     draw_data_centre_nvme(draw, between(draw, FASTEST_SERVICE, SLOWEST_NVME)));
}

/* The least that is clearly sick even with no queue. */
static double least_slower(const struct sim_case *drawn)
{
	return SICK_TIMES + SICK_PLUS / drawn->before.disk.service;
}

static void slow_down(struct sim_case *drawn, double slower)
{
	drawn->after.disk.slower = slower;
	case_make_sick(drawn, &drawn->after.disk.slower, HARSHER);
}

void evenly_slow(struct sim_case *drawn, struct draw *draw)
{
	slow_down(drawn, least_slower(drawn) * between(draw, 1, 15));
}

void slow_in_bouts(struct sim_case *drawn, struct draw *draw)
{
	drawn->after.disk.period = between(draw, 3, 60);
	drawn->after.disk.bout = drawn->after.disk.period * between(draw, 0.5, 0.9);
	drawn->onset = DISK_FIRST_BOUT;
	slow_down(drawn, least_slower(drawn) * between(draw, 2, 15));
}

/* An I/O sent at a random moment waits 0.36 s or more on average, so these need no trial. */
static void freeze(struct sim_case *drawn, double bout, double period)
{
	drawn->after.disk.freezes = true;
	drawn->after.disk.bout = bout;
	drawn->after.disk.period = period;
	/* No onset: a closed loop's first slow I/O was sent before the freeze, and is its last. */
}

void freezing(struct sim_case *drawn, struct draw *draw)
{
	double period = between(draw, 2, 30);

	freeze(drawn, period * between(draw, 0.6, 0.95), period);
}

void freezing_2_s_in_5(struct sim_case *drawn, struct draw *draw)
{
	freeze(drawn, 2, 5);
}

void slow_tail(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk *disk = &drawn->after.disk;

	disk->tail_share = between(draw, 0.08, 0.3);
	disk->tail = disk->service * between(draw, 80, 400);
	case_make_sick(drawn, &disk->tail, HARSHER);
}

void slow_reads(struct sim_case *drawn, struct draw *draw)
{
	on_nvme(drawn, draw);
	drawn->before.jobs[JOB_WRITES] =
		draw_steady(draw, &drawn->before.disk, IO_WRITE, 4 * KIB, LEAST_IOPS, 0.3);
	case_carry_on(drawn);
	drawn->after.disk.slower_reads = least_slower(drawn) * between(draw, 1, 5);
	case_make_sick(drawn, &drawn->after.disk.slower_reads, HARSHER);
}

/* One read in 64 or 128 meets it, so at a lower rate half a minute could pass without one. */
void bad_die(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job *reads = &drawn->before.jobs[JOB_READS];

	do
		on_nvme(drawn, draw);
	while (reads->rate > 0 && reads->rate < 150);
	drawn->after.disk.nvme.bad_die = between(draw, 50, 1000);
	case_make_sick(drawn, &drawn->after.disk.nvme.bad_die, HARSHER);
}

void lost_write_cache(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job *writes = &drawn->before.jobs[JOB_WRITES];

	on_nvme(drawn, draw);
	*writes = draw_steady(draw, &drawn->before.disk, IO_WRITE,
			      size_between(draw, 4 * KIB, 16 * KIB), LEAST_IOPS, 0.4);
	if (chance(draw, 0.3))
		drawn->before.jobs[JOB_READS].depth = 0;
	case_carry_on(drawn);
	drawn->op = IO_WRITE;
	drawn->after.disk.nvme.write_through = between(draw, 0.3e-3, 3e-3);
	case_make_sick(drawn, &drawn->after.disk.nvme.write_through, HARSHER);
}

static void add_flushes(struct sim_case *drawn, struct draw *draw)
{
	const struct sim_disk *disk = &drawn->before.disk;
	struct sim_job flushes = {.op = IO_FLUSH, .depth = 1, .rate = between(draw, 2, 30)};

	flushes.rate = fmin(flushes.rate, 0.15 / disk_cost(disk, IO_FLUSH, 0, false));
	drawn->before.jobs[JOB_WRITES] = (struct sim_job){
		.op = IO_WRITE, .bytes = 4 * KIB, .depth = 4, .rate = flushes.rate};
	drawn->before.jobs[JOB_OTHER] = flushes;
	drawn->op = IO_FLUSH;
	case_carry_on(drawn);
}

void slow_flushes(struct sim_case *drawn, struct draw *draw)
{
	add_flushes(drawn, draw);
	drawn->after.disk.flush = between(draw, 0.2, 2);
	case_make_sick(drawn, &drawn->after.disk.flush, HARSHER);
}

void hung_flush(struct sim_case *drawn, struct draw *draw)
{
	add_flushes(drawn, draw);
	drawn->after.disk.flush = 1e4;
}

/* As when its capacitors have failed, and a flush must reach the flash. */
void slow_nvme_flushes(struct sim_case *drawn, struct draw *draw)
{
	on_nvme(drawn, draw);
	drawn->before.jobs[JOB_OTHER] =
		(struct sim_job){.op = IO_WRITE,
				 .bytes = 4 * KIB,
				 .depth = 1,
				 .rate = between(draw, LEAST_IOPS, fmin(2000, draw->most_iops)),
				 .sync_every = 1};
	case_carry_on(drawn);
	drawn->op = IO_FLUSH;
	drawn->after.disk.nvme.flush = between(draw, 0.5e-3, 50e-3);
	case_make_sick(drawn, &drawn->after.disk.nvme.flush, HARSHER);
}

void slow_with_discards(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job discards = {
		.op = IO_DISCARD, .bytes = size_between(draw, 4 * KIB, 128 * KIB), .depth = 1};

	discards.rate = fmin(between(draw, 3, 30), 0.1 / drawn->before.disk.service);
	drawn->before.jobs[JOB_OTHER] = discards;
	case_carry_on(drawn);
	evenly_slow(drawn, draw);
}

void slow_at_few_iops(struct sim_case *drawn, struct draw *draw)
{
	case_only_job(drawn, (struct sim_job){.op = IO_READ,
					      .bytes = 4 * KIB,
					      .depth = 4,
					      .rate = between(draw, 2, 10),
					      .paced = drawn->before.jobs[JOB_READS].paced});
	evenly_slow(drawn, draw);
}

void failing(struct sim_case *drawn, struct draw *draw)
{
	drawn->after.disk.fail_share = fmin(between(draw, 0.3, 3), 1);
	drawn->after.disk.fail = between(draw, 0.001, 5);
}

/* Half of them were never busier than that. */
void sparse_failures(struct sim_case *drawn, struct draw *draw)
{
	double gap = between(draw, 5, 90);
	struct sim_job reads = {
		.op = IO_READ, .bytes = 4 * KIB, .depth = 1, .rate = 1 / gap, .paced = true};

	if (chance(draw, 0.5))
		case_only_job(drawn, reads);
	drawn->after.jobs[JOB_READS] = reads;
	drawn->after.jobs[JOB_WRITES].depth = 0;
	drawn->after.disk.fail_share = 1;
	drawn->after.disk.fail = between(draw, drawn->before.disk.service, 1);
	drawn->after.seconds = (int)((FAILURES_TO_FIND + 2) * gap);
	drawn->failures = FAILURES_TO_FIND;
}

/* It becomes as slow as a hard disk that is well. */
void flash_said_to_rotate(struct sim_case *drawn, struct draw *draw)
{
	struct sim_disk disk = draw_plain_disk(draw, between(draw, 0.1e-3, 0.8e-3));

	disk.rotational = true;
	drawn->before.disk = disk;
	case_only_job(drawn, draw_steady(draw, &disk, IO_READ, 4 * KIB, LEAST_IOPS, 0.1));
	slow_down(drawn, between(draw, 6e-3, 20e-3) / disk.service);
}

void slow_hard_disk(struct sim_case *drawn, struct draw *draw)
{
	case_on_disk(drawn, draw, draw_hard_disk(draw, between(draw, 4e-3, SLOWEST_SERVICE)));
	slow_down(drawn, between(draw, 6, 30));
}

void slow_in_a_closed_loop(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job reads = {
		.op = IO_READ, .bytes = 4 * KIB, .depth = count_between(draw, 4, 32)};

	case_only_job(drawn, flat_out(&drawn->before.disk, reads, draw->most_iops));
	evenly_slow(drawn, draw);
}

/* It serves at a flat rate, as a capped volume does, but below what it used to. */
void slow_as_if_capped(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job reads = draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, 20, 0.2);

	case_only_job(drawn, reads);
	drawn->after.disk.credit = 0;
	drawn->after.disk.cap_iops = reads.rate * between(draw, 0.2, 0.9);
	case_make_sick(drawn, &drawn->after.disk.cap_iops, 1 / HARSHER);
}

/* The reader is so deep that the drive's own queues grow, and not the reader's. */
static void slow_deep_nvme(struct sim_case *drawn, struct draw *draw, bool paced)
{
	on_nvme(drawn, draw);
	struct sim_job reads = draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, 2000, 0.6);

	reads.depth = 1024;
	reads.paced = paced;
	case_only_job(drawn, reads);
	evenly_slow(drawn, draw);
}

void slow_parallel_nvme(struct sim_case *drawn, struct draw *draw)
{
	slow_deep_nvme(drawn, draw, false);
}

void slow_paced_nvme(struct sim_case *drawn, struct draw *draw)
{
	slow_deep_nvme(drawn, draw, true);
}

void slow_but_under_a_millisecond(struct sim_case *drawn, struct draw *draw)
{
	drawn->before.disk = draw_data_centre_nvme(draw, between(draw, FASTEST_SERVICE, 100e-6));
	case_only_job(drawn, draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, LEAST_IOPS,
					 0.3 / least_slower(drawn)));
	slow_down(drawn, least_slower(drawn));
}

void slow_and_agent_starved(struct sim_case *drawn, struct draw *draw)
{
	evenly_slow(drawn, draw);
	drawn->after.starved = true;
}

void slow_decay(struct sim_case *drawn, struct draw *draw)
{
	const struct sim_disk *disk = &drawn->before.disk;
	double doubles_in = between(draw, 60, 900);
	struct draw affordable = *draw;

	affordable.most_iops = fmin(draw->most_iops, DECAY_IOS / doubles_in / 4);
	case_only_job(drawn, draw_steady(&affordable, disk, IO_READ, 4 * KIB, LEAST_IOPS, 0.1));
	drawn->after.disk.slower = DECAYED_TIMES + SICK_PLUS / disk->service;
	case_make_sick(drawn, &drawn->after.disk.slower, HARSHER);
	drawn->onset = doubles_in * log2(drawn->after.disk.slower);
	drawn->after.disk.slower = 0;
	drawn->after.disk.doubles_in = doubles_in;
	drawn->after.seconds += (int)drawn->onset;
}

void slow_as_the_load_rises(struct sim_case *drawn, struct draw *draw)
{
	double rise = between(draw, 1.5, 4);
	struct sim_job reads =
		draw_steady(draw, &drawn->before.disk, IO_READ, 4 * KIB, rise * LEAST_IOPS, 0.8);

	reads.rate /= rise;
	case_only_job(drawn, reads);
	drawn->after.jobs[JOB_READS].rate *= rise;
	evenly_slow(drawn, draw);
}

void slow_during_a_new_job(struct sim_case *drawn, struct draw *draw)
{
	struct sim_job scan = {.op = IO_READ, .bytes = 256 * KIB, .depth = 8, .sequential = true};

	drawn->after.jobs[JOB_OTHER] = flat_out(&drawn->before.disk, scan, draw->most_iops);
	drawn->onset = drawn->after.disk.slower_from = 30;
	evenly_slow(drawn, draw);
}
