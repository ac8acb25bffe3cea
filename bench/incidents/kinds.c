/* The kinds of incident. */
#include "base/units.h"
#include "bench/incidents/scene.h"

#define LONGEST_WAIT 0.3 /* that an incident is meant to give a victim, short of a long freeze */
#define SHORTEST_HOLD 0.05
#define MOST_DEPTH 4096
#define MOST_HOG_IOPS 20000
#define CAP_OVER_STEADY_LOAD 1.5
#define SYNCED_MEGABYTES 20
#define COMES_BACK_AFTER_S 12

static double draw_wait(const struct scene *scene, struct draw *draw)
{
	return between(draw, fmax(5e-3, 15 * scene->phase.disk.service), LONGEST_WAIT);
}

static void add_culprit(struct scene *scene, struct sim_job job)
{
	static const char *const causes[] = {"reads", "writes", "flush", "discards"};

	job.from = scene->runs[0].start;
	job.until = scene->runs[0].end;
	scene->phase.jobs[CULPRIT] = job;
	scene->cause = causes[job.op];
	scene->other_cause = job.sync_every ? causes[IO_FLUSH] : NULL;
}

static void perhaps_rest(struct scene *scene, struct draw *draw)
{
	if (!chance(draw, 0.25))
		return;
	scene->phase.jobs[CULPRIT].works = between(draw, 0.7, 2);
	scene->phase.jobs[CULPRIT].rests = between(draw, 0.2, 0.8);
}

/* It keeps so much in flight that the others wait about that long behind it. */
static struct sim_job hog(const struct scene *scene, struct draw *draw, enum io_op op, double wait)
{
	const struct sim_disk *disk = &scene->phase.disk;
	struct sim_job job = {
		.op = op, .bytes = size_between(draw, 16 * KIB, MIB), .depth = MOST_DEPTH};

	while (job.bytes < 4 * MIB &&
	       job_iops(disk, &job) > fmin(MOST_DEPTH / wait, fmin(MOST_HOG_IOPS, draw->most_iops)))
		job.bytes *= 2;
	job.depth = (unsigned)fmin(ceil(wait * job_iops(disk, &job)) + 1, MOST_DEPTH);
	return job;
}

static void writer(struct scene *scene, struct draw *draw)
{
	add_culprit(scene, hog(scene, draw, IO_WRITE, draw_wait(scene, draw)));
	perhaps_rest(scene, draw);
}

static void reader(struct scene *scene, struct draw *draw)
{
	add_culprit(scene, hog(scene, draw, IO_READ, draw_wait(scene, draw)));
	perhaps_rest(scene, draw);
}

/* Like fstrim, one large range at a time. Where a discard is answered at once, it is paced. */
static void trim(struct scene *scene, struct draw *draw)
{
	struct sim_disk *disk = &scene->phase.disk;
	double each = fmin(2 * draw_wait(scene, draw), LONGEST_WAIT),
	       speed = between(draw, 1e9, 5e9);
	struct sim_job job = {.op = IO_DISCARD,
			      .bytes = (uint32_t)(each * speed) / MIB * MIB,
			      .depth = 1,
			      .paced = true};

	*(disk->nvme.dies ? &disk->nvme.discard_speed : &disk->discard_speed) = speed;
	job.rate = disk->nvme.dies ? 0 : 0.7 / each;
	scene->during = *disk;
	add_culprit(scene, job);
	perhaps_rest(scene, draw);
}

/* A flush that is nearly free, or that holds up nothing else, would harm no one. */
static void flush_storm(struct scene *scene, struct draw *draw)
{
	struct sim_disk disk = scene->phase.disk;

	disk.flush_blocks = true;
	disk.flush = fmax(between(draw, 3e-3, 80e-3), 20 * disk.service);
	scene_set(scene, draw, disk);
	add_culprit(scene, (struct sim_job){
				   .op = IO_WRITE, .bytes = 4 * KIB, .depth = 1, .sync_every = 1});
	perhaps_rest(scene, draw);
}

/* A writer does little harm, until the drive's cache is full. The others alone would still fit. */
static void full_cache(struct scene *scene, struct draw *draw)
{
	struct sim_disk disk =
		draw_consumer_nvme(draw, between(draw, FASTEST_SERVICE, SLOWEST_NVME));
	struct sim_job job = {.op = IO_WRITE, .bytes = MIB, .paced = true, .sequential = true};

	disk.nvme.program_speed = disk.nvme.slc_speed / between(draw, 4, 20);
	disk.nvme.slc_bytes = INFINITY;
	scene_set(scene, draw, disk);
	scene->during.nvme.slc_bytes = 0;
	job.rate = disk.nvme.slc_speed / job.bytes * between(draw, 0.4, 0.55);
	job.depth = (unsigned)fmax(2, draw_wait(scene, draw) * disk.nvme.program_speed / job.bytes);
	job.backlog = job.depth;
	add_culprit(scene, job);
	scene->phase.jobs[CULPRIT].from -= between(draw, 1, 3);
}

static void freeze_for(struct scene *scene, double seconds)
{
	scene->runs[0].end = scene->runs[0].start + seconds;
	scene->freezes = true;
	scene->cause = "device";
}

static void freeze(struct scene *scene, struct draw *draw)
{
	freeze_for(scene, between(draw, 0.5, 15));
}

static void short_freeze(struct scene *scene, struct draw *draw)
{
	freeze_for(scene, between(draw, SHORTEST_HOLD, LONGEST_WAIT));
}

static void slow_device(struct scene *scene, struct draw *draw)
{
	if (chance(draw, 0.5))
		scene->during.delay = draw_wait(scene, draw);
	else
		scene->during.slower = between(draw, 12, 50);
	scene->cause = "device";
}

static void errors(struct scene *scene, struct draw *draw)
{
	scene->during.fail_share = between(draw, 0.1, 1);
	scene->during.fail = scene->during.service * between(draw, 1, 20);
	scene->cause = "errors";
}

/* The reader and the stream both speed up, and together they pass the cap. */
static void cap(struct scene *scene, struct draw *draw)
{
	struct sim_disk *disk = &scene->phase.disk;
	struct sim_job *jobs = scene->phase.jobs;
	double wait = draw_wait(scene, draw);

	/* Were one of them most of the load, it would be the culprit. */
	jobs[READER].rate = fmin(jobs[READER].rate, 2 * jobs[STREAM].rate);
	jobs[STREAM].rate = fmin(jobs[STREAM].rate, 2 * jobs[READER].rate);
	double steady = jobs[READER].rate + jobs[STREAM].rate;
	jobs[JOURNAL].rate = fmin(jobs[JOURNAL].rate, steady / 20);
	disk->cap_iops = CAP_OVER_STEADY_LOAD * steady;
	disk->credit = fmax(0.05, 8 / disk->cap_iops);
	jobs[BURSTY].depth = 0;
	for (int j = READER; j <= STREAM; j++)
		jobs[j].depth =
			(unsigned)fmax(jobs[j].depth, wait * CAP_OVER_STEADY_LOAD * jobs[j].rate);
	scene->during = *disk;
	scene->rise = CAP_OVER_STEADY_LOAD * between(draw, 1.3, 1.6);
	scene->cause = "limit";
}

/* All of it is sent at once. */
static void short_burst(struct scene *scene, struct draw *draw)
{
	double hold = between(draw, 1.2 * SHORTEST_HOLD, LONGEST_WAIT);

	scene->runs[0].end = scene->runs[0].start + hold;
	add_culprit(scene, hog(scene, draw, chance(draw, 0.3) ? IO_READ : IO_WRITE, hold));
	scene->phase.jobs[CULPRIT].until = scene->runs[0].start + 1e-6;
}

/*
 * Like `fio --rw=write --bs=1M --rate=40m --fsync=20`, beside a journal like etcd's. The disk is
 * one on which that much takes long enough to hold up a commit.
 */
static void syncing_writer(struct scene *scene, struct draw *draw)
{
	struct sim_job job = {.op = IO_WRITE,
			      .bytes = MIB,
			      .depth = SYNCED_MEGABYTES,
			      .rate = 2 * SYNCED_MEGABYTES,
			      .paced = true,
			      .batch = SYNCED_MEGABYTES,
			      .sync_every = SYNCED_MEGABYTES,
			      .backlog = SYNCED_MEGABYTES};
	struct sim_disk disk = scene->phase.disk;

	while (disk.nvme.slc_bytes > 0 || disk.service > 4e-3 ||
	       SYNCED_MEGABYTES * disk_cost(&disk, IO_WRITE, MIB, false) < 1.2 * SHORTEST_HOLD ||
	       SYNCED_MEGABYTES * disk_cost(&disk, IO_WRITE, MIB, false) > LONGEST_WAIT)
		disk = draw_disk(draw, FASTEST_SERVICE, SLOWEST_SERVICE);
	scene_set(scene, draw, disk);
	scene->phase.jobs[JOURNAL].rate =
		fmin(between(draw, 20, 200), 0.2 / disk_quiet_time(&disk, IO_FLUSH, 0));
	scene->runs[0].end = scene->runs[0].start + between(draw, 5, 20);
	add_culprit(scene, job);
}

static void comes_back(struct scene *scene, struct draw *draw)
{
	struct sim_job *job = &scene->phase.jobs[CULPRIT];

	if (chance(draw, 0.5))
		syncing_writer(scene, draw);
	else
		(chance(draw, 0.7) ? writer : reader)(scene, draw);
	job->works = job->until - job->from;
	job->rests = COMES_BACK_AFTER_S;
	for (; scene->run_count < MAX_RUNS; scene->run_count++) {
		double start = job->until + job->rests;

		job->until = start + job->works;
		scene->runs[scene->run_count] =
			(struct scene_span){.start = start, .end = job->until};
	}
}

const struct incident_kind incident_kinds[] = {
	{.name = "writer", .plant = writer},
	{.name = "reader", .plant = reader},
	{.name = "trim", .plant = trim},
	{.name = "flush storm", .plant = flush_storm},
	{.name = "full cache", .plant = full_cache},
	{.name = "short burst", .plant = short_burst},
	{.name = "syncing writer", .plant = syncing_writer},
	{.name = "comes back", .plant = comes_back},
	{.name = "freeze", .plant = freeze},
	{.name = "short freeze", .plant = short_freeze},
	{.name = "slow device", .plant = slow_device},
	{.name = "errors", .plant = errors},
	{.name = "cap", .plant = cap},
};

const size_t incident_kind_count = COUNT_OF(incident_kinds);
