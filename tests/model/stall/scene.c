#include "tests/model/stall/scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/units.h"
#include "tests/support/support.h"

#define MOST_CHANNELS 64
#define MOST_SENDERS 256

struct drive {
	double free_at[MOST_CHANNELS], token_at;
	struct random random;
};

struct scene usual_scene(uint64_t seed)
{
	return (struct scene){
		60,
		2,
		200e-6,
		400e6,
		300e-6,
		2e9,
		.seed = seed,
		.jobs = {{"database", IO_READ, 8192, 300},
			 {"logger", IO_WRITE, 4096, 40},
			 {"logger", IO_FLUSH, 0, 3},
			 {"bursty", IO_WRITE, 65536, 300, .every = 7, .lasts = 1}},
	};
}

static double serve(const struct scene *scene, struct drive *drive, struct io *io, double now)
{
	double *first = drive->free_at, start = now, extra = 0;

	for (double *at = drive->free_at; at < drive->free_at + scene->channels; at++) {
		first = *at < *first ? at : first;
		start = io_moves_data(io) ? start : fmax(start, *at);
	}
	start = fmax(start, *first);
	if (scene->iops > 0) {
		start = fmax(start, drive->token_at);
		drive->token_at = fmax(drive->token_at, start - 0.1) + 1 / scene->iops;
	}
	for (const struct fault *fault = scene->faults; fault->kind != NO_FAULT; fault++) {
		double into = fault->every > 0 ? fmod(start - fault->from, fault->every)
					       : start - fault->from;

		if (into < 0 || into >= fault->lasts || (fault->until > 0 && start >= fault->until))
			continue;
		start += fault->kind == FREEZE ? fault->lasts - into : 0;
		extra += fault->latency;
		if (fault->kind == MISS_EVENTS)
			io->outcome = IO_LOST;
		else if (fault->kind >= FAIL)
			io->outcome = fault->kind == FAIL ? IO_ERROR : IO_FAILOVER;
	}
	double service = io->op == IO_FLUSH	? scene->flush_latency
			 : io->op == IO_DISCARD ? io->bytes / scene->discard_bytes_per_s
						: scene->latency + io->bytes / scene->bytes_per_s;
	*first = start + (service + extra) * (0.7 + 0.6 * random_unit(&drive->random));
	for (unsigned i = 0; !io_moves_data(io) && i < scene->channels; i++)
		drive->free_at[i] = *first;
	return *first;
}

static double when_running(const struct job *job, double time)
{
	double into = job->every > 0 ? fmod(time - job->from, job->every) : 0;

	if (job->every > 0 && into >= job->lasts)
		time += job->every - into + 1e-6;
	return job->until > 0 && time >= job->until ? INFINITY : time;
}

static uint32_t owner_of(const struct scene *scene, const struct job *job)
{
	uint32_t first = 0;

	while (strcmp(scene->jobs[first].name, job->name) != 0)
		first++;
	return first + 1;
}

static struct owner find_owner(const void *context, uint32_t number)
{
	const struct scene *scene = context;
	struct owner owner = {number ? OWNER_PROCESS : OWNER_UNKNOWN};

	snprintf(owner.name, sizeof(owner.name), "%s",
		 number ? scene->jobs[number - 1].name : "unknown");
	return owner;
}

struct stall_list stalls_of_scene(const struct scene *scene)
{
	struct sender {
		const struct job *job;
		double next;
	} senders[MOST_SENDERS] = {0};
	struct drive drive = {.random = {scene->seed}};
	struct trace trace = {0};
	struct stall_list list;
	struct error err;
	size_t count = 0, room = 0;

	for (const struct job *job = scene->jobs; job->name; job++)
		for (unsigned i = 0; i < (job->depth ? job->depth : 1); i++)
			senders[count++] = (struct sender){job, job->from};
	for (;;) {
		struct sender *sender = senders;

		for (size_t i = 1; i < count; i++)
			sender = senders[i].next < sender->next ? &senders[i] : sender;
		const struct job *job = sender->job;
		double now = sender->next;
		if (!job || now >= scene->seconds)
			break;
		if (trace.count == room) {
			room = 2 * room + 4096;
			trace.ios = reallocarray(trace.ios, room, sizeof(*trace.ios));
			cr_assert_not_null(trace.ios);
		}
		struct io *io = &trace.ios[trace.count++];
		*io = (struct io){
			.issue_ns = (int64_t)(now * NS_PER_S),
			.bytes = job->bytes,
			.pid = FIRST_JOB_PID +
			       (uint32_t)(job->forks ? COUNT_OF(scene->jobs) + trace.count
						     : (size_t)(job - scene->jobs)),
			.owner = owner_of(scene, job),
			.op = (uint8_t)job->op,
		};
		double end = serve(scene, &drive, io, now);
		io->latency_ns = (int64_t)((end - now) * NS_PER_S);
		sender->next = when_running(
			job,
			job->depth ? end : now - log(1 - random_unit(&drive.random)) / job->rate);
	}
	assert_ok(stalls_of_trace(&list, trace, (struct owner_source){find_owner, scene},
				  STALL_LIMIT_NS, &err));
	free(trace.ios);
	return list;
}
