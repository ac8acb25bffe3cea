#include "bench/incidents/scene.h"

#define CALM_S 7 /* after the last run */
#define MOST_STREAM_IOPS 20000
#define MOST_JOURNAL_RATE 200
#define MOST_BURST 256

/* Of the disk's time. */
static double rate_for(struct draw *draw, const struct sim_disk *disk, const struct sim_job *job,
		       double share)
{
	double rate = share / disk_cost(disk, job->op, job->bytes, job->sequential);

	return fmin(rate, fmin(draw->most_iops, MOST_STREAM_IOPS));
}

static struct sim_job stream_on(struct draw *draw, const struct sim_disk *disk, double share)
{
	struct sim_job job = {.op = chance(draw, 0.4) ? IO_READ : IO_WRITE, .paced = true};

	job.bytes = size_between(draw, 16 * KIB, 128 * KIB);
	job.sequential = chance(draw, 0.5);
	job.rate = rate_for(draw, disk, &job, share);
	job.depth = (unsigned)fmax(count_between(draw, 4, 16),
				   2 * job.rate * disk_quiet_time(disk, job.op, job.bytes));
	return job;
}

/* A reader of small blocks, a heavy stream, a journal, and one that comes in bursts. */
static void add_regulars(struct sim_job *jobs, struct draw *draw, const struct sim_disk *disk)
{
	struct sim_job *bursty = &jobs[BURSTY];

	jobs[READER] = draw_steady(draw, disk, IO_READ, size_between(draw, 4 * KIB, 8 * KIB),
				   LEAST_IOPS, 0.4);
	jobs[STREAM] = stream_on(draw, disk, between(draw, 0.08, 0.2));
	/* After a wait, some send up to a second's worth of what they missed. */
	for (int j = READER; j <= STREAM; j++)
		jobs[j].backlog = 1 + (chance(draw, 0.4) ? (unsigned)jobs[j].rate : jobs[j].depth);

	jobs[JOURNAL] = (struct sim_job){
		.op = IO_WRITE, .bytes = 4 * KIB, .depth = 1, .sync_every = 1, .backlog = 1};
	jobs[JOURNAL].rate = fmin(between(draw, 0.01, 0.05) / disk_quiet_time(disk, IO_FLUSH, 0),
				  between(draw, 5, MOST_JOURNAL_RATE));

	*bursty = (struct sim_job){.op = chance(draw, 0.5) ? IO_READ : IO_WRITE, .paced = true};
	bursty->bytes = size_between(draw, 32 * KIB, 64 * KIB);
	bursty->batch = (unsigned)fmin(
		ceil(between(draw, 0.01, 0.04) / disk_cost(disk, bursty->op, bursty->bytes, false)),
		MOST_BURST);
	bursty->depth = (unsigned)fmin(bursty->batch, 64);
	bursty->backlog = bursty->batch;
	bursty->rate = bursty->batch / between(draw, 2, 10);
}

void scene_set(struct scene *scene, struct draw *draw, struct sim_disk disk)
{
	double start = HISTORY_S + between(draw, 3, 6);

	disk.tags = disk.nvme.dies ? 1023 : disk.channels ? 32 : 256;
	disk.credit = fmin(disk.credit, 0.05);
	*scene = (struct scene){.phase = {.disk = disk}, .during = disk, .run_count = 1};
	scene->runs[0] = (struct scene_span){.start = start, .end = start + between(draw, 2, 15)};
	add_regulars(scene->phase.jobs, draw, &disk);
}

/* It starts just before the incident and takes a small share of the disk, so it harms no one. */
static void add_newcomer(struct scene *scene, struct draw *draw)
{
	struct sim_job *job = &scene->phase.jobs[NEWCOMER];

	*job = stream_on(draw, &scene->phase.disk, between(draw, 0.02, 0.1));
	job->backlog = job->depth;
	job->from = scene->runs[0].start - between(draw, 0.2, 2);
	job->until = scene->runs[0].end + between(draw, 0.5, 5);
}

struct scene scene_draw(const struct incident_kind *kind, uint64_t seed, double most_iops)
{
	struct draw draw = draw_new(seed, (uint64_t)(kind - incident_kinds), most_iops);
	struct scene scene;
	struct sim_job *jobs = scene.phase.jobs;
	size_t turn = random_below(&draw.random, ROLES);

	scene_set(&scene, &draw, draw_disk(&draw, FASTEST_SERVICE, SLOWEST_SERVICE));
	kind->plant(&scene, &draw);
	/* Most faults of the device have one to blame wrongly, and some other incidents too. */
	if (chance(&draw, jobs[CULPRIT].depth || scene.rise > 0 ? 0.25 : 0.75))
		add_newcomer(&scene, &draw);
	for (size_t j = 0; j < ROLES; j++)
		jobs[j].owner = (uint32_t)(1 + (j + turn) % ROLES);
	/* Then it is a known process that surges. */
	if (chance(&draw, 0.25))
		jobs[CULPRIT].owner = jobs[chance(&draw, 0.5) ? STREAM : BURSTY].owner;
	scene.phase.seconds = (int)scene.runs[scene.run_count - 1].end + 1 + CALM_S;
	scene.seed = random_next(&draw.random);
	return scene;
}

uint32_t scene_culprit(const struct scene *scene)
{
	return scene->phase.jobs[CULPRIT].depth ? scene->phase.jobs[CULPRIT].owner : 0;
}

bool scene_has_namesake(const struct scene *scene)
{
	uint32_t culprit = scene_culprit(scene);

	return culprit == scene->phase.jobs[STREAM].owner ||
	       culprit == scene->phase.jobs[BURSTY].owner;
}

void scene_play(const struct scene *scene, struct simulator *sim)
{
	simulator_begin(sim, &scene->phase);
	for (const struct scene_span *run = scene->runs; run < scene->runs + scene->run_count;
	     run++) {
		simulator_run(sim, run->start);
		sim->phase.disk = scene->during;
		if (scene->freezes)
			sim->ready = run->end;
		for (int j = READER; j <= STREAM && scene->rise > 0; j++)
			sim->phase.jobs[j].rate *= scene->rise;
		simulator_run(sim, run->end);
		sim->phase = scene->phase;
	}
	simulator_run(sim, scene->phase.seconds);
}
