#include "bench/slowness/simulator.h"

#include <math.h>

#include "base/units.h"

struct simulator simulator_new(uint64_t seed, bool rotational)
{
	struct simulator simulator = {watcher_new(), {seed}};

	watcher_settings(simulator.watcher)->rotational = rotational;
	return simulator;
}

void simulator_free(struct simulator *simulator)
{
	watcher_free(simulator->watcher);
}

static int64_t ns_of(double seconds)
{
	return llround(seconds * NS_PER_S);
}

/* Log-normal, with a mean of 1. */
static double jitter(struct random *random, double spread)
{
	double normal =
		sqrt(-2 * log(1 - random_unit(random))) * cos(2 * M_PI * random_unit(random));

	return exp(spread * normal - spread * spread / 2);
}

/* How much of a bout is left at that time. Bouts do not start on the agent's ticks. */
static double bout_left(const struct simulator *sim, const struct sim_disk *disk, double time)
{
	double since = time - sim->phase_began - 0.37;

	return disk->period > 0 && since > 0 ? fmax(disk->bout - fmod(since, disk->period), 0) : 0;
}

static double admitted(struct simulator *sim, const struct sim_disk *disk, uint32_t bytes)
{
	const double costs[] = {disk->cap_iops > 0 ? 1 / disk->cap_iops : 0,
				disk->cap_bytes > 0 ? bytes / disk->cap_bytes : 0};
	double start = sim->now;

	for (size_t b = 0; b < COUNT_OF(costs); b++) {
		sim->paid_until[b] = fmax(sim->paid_until[b], sim->now) + costs[b];
		double due = sim->paid_until[b] - fmax(fmax(disk->credit, disk->refill), costs[b]);
		if (costs[b] > 0)
			start = fmax(start, disk->refill > 0
						    ? floor(due / disk->refill + 1) * disk->refill
						    : due);
	}
	return start;
}

static double service_time(struct simulator *sim, const struct sim_disk *disk,
			   const struct sim_job *job, double start)
{
	double time = job->op == IO_FLUSH     ? disk->flush
		      : job->op == IO_DISCARD ? disk->discard
					      : disk->service;

	if (disk->reorders)
		time /= 1 + 0.25 * log2(1 + sim->in_flight[0] + sim->in_flight[1]);
	if (disk->slower > 0 && start >= sim->phase_began + disk->slower_from &&
	    (disk->period == 0 || bout_left(sim, disk, start) > 0))
		time *= disk->slower;
	if (disk->slower_reads > 0 && job->op == IO_READ)
		time *= disk->slower_reads;
	if (disk->doubles_in > 0)
		time *= exp2((start - sim->phase_began) / disk->doubles_in);
	if (random_unit(&sim->random) < disk->tail_share)
		time = disk->tail;
	return time * jitter(&sim->random, disk->spread);
}

static double end_of(struct simulator *sim, const struct sim_disk *disk, const struct sim_job *job)
{
	double *channel = sim->channel_free;

	if (disk->rest > 0 && sim->now - sim->last_end > disk->rest)
		sim->ready = sim->now + disk->waking;
	if (job->op == IO_DISCARD && disk->discard_speed > 0) {
		sim->ready = fmax(sim->ready, sim->now) + job->bytes / disk->discard_speed;
		return sim->now + disk->discard;
	}
	for (unsigned c = 1; c < disk->channels; c++)
		channel = sim->channel_free[c] < *channel ? &sim->channel_free[c] : channel;
	double start = fmax(fmax(admitted(sim, disk, job->bytes), sim->ready),
			    disk->channels ? *channel : 0);
	if (disk->freezes)
		start += bout_left(sim, disk, start);
	*channel = start + service_time(sim, disk, job, start);
	if (disk->speed == 0 || job->op > IO_WRITE)
		return *channel;
	sim->bus_free = fmax(sim->bus_free, sim->now) + job->bytes / disk->speed;
	return *channel + sim->bus_free - sim->now;
}

static void issue(struct simulator *sim, const struct sim_phase *phase, unsigned source)
{
	const struct sim_job *job = &phase->jobs[source];
	bool fails = random_unit(&sim->random) < phase->disk.fail_share;
	double end = fails ? sim->now + phase->disk.fail : end_of(sim, &phase->disk, job);

	sim->last_end = fmax(sim->last_end, end);
	sim->in_flight[source]++;
	watcher_issue(sim->watcher,
		      &(struct io){.issue_ns = ns_of(sim->now),
				   .latency_ns = ns_of(end - sim->now) + 1,
				   .bytes = job->bytes,
				   .op = (uint8_t)job->op,
				   .outcome = fails ? IO_ERROR : IO_OK,
				   .order = job->sequential ? IO_SEQUENTIAL : IO_RANDOM},
		      source);
}

static double next_gap(struct simulator *sim, const struct sim_job *job)
{
	if (job->depth == 0 || job->rate == 0)
		return INFINITY;
	return fmax(job->batch, 1) / job->rate *
	       (job->paced ? 1 : -log(1 - random_unit(&sim->random)));
}

struct outcome simulate(struct simulator *sim, const struct sim_phase *phase)
{
	double until = sim->now + phase->seconds, arrives[SIM_JOBS];
	uint64_t waiting[SIM_JOBS];

	sim->phase_began = sim->now;
	watcher_settings(sim->watcher)->starved = phase->starved;
	watcher_settings(sim->watcher)->losing = phase->losing;
	watcher_settings(sim->watcher)->resetting = phase->resetting;
	for (unsigned j = 0; j < SIM_JOBS; j++) {
		arrives[j] = sim->now + next_gap(sim, &phase->jobs[j]) * random_unit(&sim->random);
		waiting[j] = phase->jobs[j].rate > 0 ? 0 : UINT64_MAX;
	}
	for (;;) {
		unsigned next = 0;

		for (unsigned j = 0; j < SIM_JOBS; j++) {
			for (; waiting[j] > 0 && sim->in_flight[j] < phase->jobs[j].depth;
			     waiting[j]--)
				issue(sim, phase, j);
			next = arrives[j] < arrives[next] ? j : next;
		}
		double ends = (double)watcher_next_end_ns(sim->watcher) / NS_PER_S;
		sim->now = fmin(fmin(ends, arrives[next]), until);
		if (sim->now == until)
			break;
		if (sim->now == ends) {
			sim->in_flight[watcher_end_next(sim->watcher)]--;
		} else {
			waiting[next] += phase->jobs[next].batch ? phase->jobs[next].batch : 1;
			arrives[next] += next_gap(sim, &phase->jobs[next]);
		}
	}
	watcher_pass_time(sim->watcher, ns_of(until));
	return watcher_outcome(sim->watcher, (size_t)llround(sim->phase_began));
}
