#include "bench/sim/simulator.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "bench/sim/trace_file.h"

/* An I/O that a job has sent. */
struct sent {
	unsigned job;
	struct disk_request request;
	uint32_t owner;
};

struct simulator simulator_unwatched(uint64_t seed)
{
	return (struct simulator){.random = {.state = seed},
				  .untagged = {.note_bytes = sizeof(struct sent)},
				  .unwatched = {.note_bytes = sizeof(unsigned)}};
}

struct simulator simulator_new(uint64_t seed, bool rotational)
{
	struct simulator simulator = simulator_unwatched(seed);

	simulator.watcher = watcher_new();
	watcher_settings(simulator.watcher)->rotational = rotational;
	return simulator;
}

void simulator_free(struct simulator *simulator)
{
	if (simulator->watcher)
		watcher_free(simulator->watcher);
	flights_free(&simulator->untagged);
	flights_free(&simulator->unwatched);
}

static int64_t ns_of(double seconds)
{
	return llrint(seconds * NS_PER_S);
}

static void *add_flight(struct flights *flights, int64_t ns)
{
	void *note = flights_add(flights, ns);

	if (!note)
		abort();
	return note;
}

static void issue(struct simulator *sim, struct sent sent)
{
	const struct sim_disk *disk = &sim->phase.disk;
	bool fails = random_unit(&sim->random) < disk->fail_share;
	struct io io = {.issue_ns = ns_of(sim->now),
			.bytes = sent.request.bytes,
			.tid = SIM_FIRST_PID + sent.job,
			.pid = SIM_FIRST_PID + sent.job,
			.owner = sent.owner,
			.wait_us = (uint32_t)fmin(1e6 * (sim->now - sent.request.now), UINT32_MAX),
			.space = IO_SPACE_UNKNOWN,
			.op = (uint8_t)sent.request.op,
			.outcome = fails ? IO_ERROR : IO_OK};

	if (io_moves_data(&io))
		io.order = sent.request.sequential ? IO_SEQUENTIAL : IO_RANDOM;
	sent.request.now = sim->now;
	double end = fails ? sim->now + disk->fail
			   : disk_serve(&sim->disk, disk, &sent.request, &sim->ready, &sim->random);
	io.latency_ns = ns_of(end - sim->now) + 1;
	sim->disk.in_flight++;
	if (sim->observer.see)
		sim->observer.see(sim->observer.context, &io);
	if (sim->trace)
		trace_file_add(sim->trace, &io);
	if (sim->watcher)
		watcher_issue(sim->watcher, &io, sent.job);
	else
		*(unsigned *)add_flight(&sim->unwatched, io.issue_ns + io.latency_ns) = sent.job;
}

static bool has_tag(const struct simulator *sim)
{
	return !sim->phase.disk.tags || sim->disk.in_flight < sim->phase.disk.tags;
}

static void submit(struct simulator *sim, unsigned j, enum io_op op, uint32_t bytes)
{
	const struct sim_job *job = &sim->phase.jobs[j];
	struct sent sent = {.job = j,
			    .request = {.op = op,
					.bytes = bytes,
					.sequential = job->sequential,
					.now = sim->now},
			    .owner = job->owner ? job->owner : j + 1};

	sim->jobs[j].in_flight++;
	if (has_tag(sim))
		issue(sim, sent);
	else
		*(struct sent *)add_flight(&sim->untagged, ns_of(sim->now)) = sent;
}

static void send_what_is_due(struct simulator *sim, unsigned j)
{
	const struct sim_job *job = &sim->phase.jobs[j];
	struct job_state *state = &sim->jobs[j];

	if (state->flushing && state->in_flight)
		return;
	state->flushing = false;
	for (; state->waiting && state->in_flight < job->depth &&
	       (!job->sync_every || state->unsynced < job->sync_every);
	     state->waiting--, state->unsynced++)
		submit(sim, j, job->op, job->bytes);
	if (job->sync_every && state->unsynced >= job->sync_every && !state->in_flight) {
		state->unsynced = 0;
		state->flushing = true;
		submit(sim, j, IO_FLUSH, 0);
	}
}

static double next_gap(struct simulator *sim, const struct sim_job *job)
{
	if (job->rate == 0)
		return INFINITY;
	return (job->batch ? job->batch : 1) / job->rate *
	       (job->paced ? 1 : -log(1 - random_unit(&sim->random)));
}

static void start_or_stop(struct simulator *sim, unsigned j)
{
	const struct sim_job *job = &sim->phase.jobs[j];
	struct job_state *state = &sim->jobs[j];
	double until = job->until > 0 ? sim->disk.began + job->until : INFINITY;

	state->working = !state->working;
	state->waiting = state->working && job->rate == 0 ? UINT64_MAX : 0;
	state->arrives = INFINITY;
	if (!state->working) {
		state->switches = sim->now + job->rests < until ? sim->now + job->rests : INFINITY;
		return;
	}
	if (job->rate > 0)
		state->arrives = sim->now + next_gap(sim, job) * random_unit(&sim->random);
	state->switches = job->works > 0 ? fmin(sim->now + job->works, until) : until;
}

static void fall_due(struct simulator *sim, unsigned j)
{
	const struct sim_job *job = &sim->phase.jobs[j];
	struct job_state *state = &sim->jobs[j];

	state->waiting += job->batch ? job->batch : 1;
	if (job->backlog && state->waiting > job->backlog)
		state->waiting = job->backlog;
	state->arrives += next_gap(sim, job);
}

/* Returns whose it was. */
static unsigned end_next(struct simulator *sim)
{
	unsigned j = sim->watcher ? watcher_end_next(sim->watcher)
				  : *(unsigned *)flights_take(&sim->unwatched).note;

	sim->jobs[j].in_flight--;
	sim->disk.in_flight--;
	while (sim->untagged.count && has_tag(sim))
		issue(sim, *(struct sent *)flights_take(&sim->untagged).note);
	return j;
}

void simulator_begin(struct simulator *sim, const struct sim_phase *phase)
{
	sim->phase = *phase;
	disk_begin(&sim->disk, &phase->disk, sim->now);
	if (sim->watcher) {
		watcher_settings(sim->watcher)->starved = phase->starved;
		watcher_settings(sim->watcher)->losing = phase->losing;
		watcher_settings(sim->watcher)->resetting = phase->resetting;
	}
	sim->job_count = 0;
	for (unsigned j = 0; j < SIM_JOBS; j++) {
		const struct sim_job *job = &phase->jobs[j];

		sim->jobs[j] =
			(struct job_state){.arrives = INFINITY,
					   .switches = job->depth ? sim->now + job->from : INFINITY,
					   .in_flight = sim->jobs[j].in_flight};
		if (job->depth)
			sim->job_count = j + 1;
	}
}

/* Returns when a job next has something to do of its own accord, and sets which. */
static double next_due(const struct simulator *sim, unsigned *next)
{
	double soonest = INFINITY;

	for (unsigned j = 0; j < sim->job_count; j++) {
		const struct job_state *state = &sim->jobs[j];
		double due = state->arrives < state->switches ? state->arrives : state->switches;

		*next = due < soonest ? j : *next;
		soonest = due < soonest ? due : soonest;
	}
	return soonest;
}

void simulator_run(struct simulator *sim, double until)
{
	unsigned next = 0;

	for (double due = next_due(sim, &next);;) {
		double ends = (double)(sim->watcher ? watcher_next_end_ns(sim->watcher)
						    : flights_next_end_ns(&sim->unwatched)) /
			      NS_PER_S;

		if (ends >= until && due >= until)
			break;
		if (ends <= due) {
			sim->now = ends;
			send_what_is_due(sim, end_next(sim));
			continue;
		}
		sim->now = due;
		if (due == sim->jobs[next].switches)
			start_or_stop(sim, next);
		else
			fall_due(sim, next);
		send_what_is_due(sim, next);
		due = next_due(sim, &next);
	}
	sim->now = until;
	if (sim->watcher)
		watcher_pass_time(sim->watcher, ns_of(until));
}

struct outcome simulate(struct simulator *sim, const struct sim_phase *phase)
{
	simulator_begin(sim, phase);
	simulator_run(sim, sim->now + phase->seconds);
	return watcher_outcome(sim->watcher, (size_t)llround(sim->disk.began));
}
