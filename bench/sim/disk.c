#include "bench/sim/disk.h"

#include <math.h>

#include "base/units.h"

#define ANY_CHANNELS 256 /* as many as a load is taken to use, of a disk that has no limit */

void disk_begin(struct disk_state *state, const struct sim_disk *disk, double now)
{
	state->began = now;
	if (disk->nvme.dies)
		nvme_prepare(&state->drive, &disk->nvme);
}

static double normal(struct random *random)
{
	double radius = sqrt(-2 * log(1 - random_unit(random)));

	return radius * cos(2 * M_PI * random_unit(random));
}

/* Log-normal, with a mean of 1. */
static double jitter(struct random *random, double spread)
{
	return exp(spread * normal(random) - spread * spread / 2);
}

static double bout_left(const struct disk_state *state, const struct sim_disk *disk, double time)
{
	double since = time - state->began - DISK_FIRST_BOUT;

	return disk->period > 0 && since > 0 ? fmax(disk->bout - fmod(since, disk->period), 0) : 0;
}

static double admitted(struct disk_state *state, const struct sim_disk *disk,
		       const struct disk_request *request)
{
	uint32_t bytes = request->op == IO_DISCARD ? 0 : request->bytes;
	const double costs[] = {disk->cap_iops > 0 ? 1 / disk->cap_iops : 0,
				disk->cap_bytes > 0 ? bytes / disk->cap_bytes : 0};
	double start = request->now;

	for (size_t b = 0; b < COUNT_OF(costs); b++) {
		if (costs[b] == 0)
			continue;
		state->paid_until[b] = fmax(state->paid_until[b], request->now) + costs[b];
		double due =
			state->paid_until[b] - fmax(fmax(disk->credit, disk->refill), costs[b]);

		start = fmax(start,
			     disk->refill > 0 ? floor(due / disk->refill + 1) * disk->refill : due);
	}
	return start;
}

/* An Ornstein-Uhlenbeck process, in steps of at least a second. */
static double wandered(struct disk_state *state, const struct sim_disk *disk, double time,
		       struct random *random)
{
	if (state->wander == 0 || time >= state->wandered_at + 1) {
		double kept = exp((state->wandered_at - time) / disk->wander_time);
		double most = log(disk->wander_most);
		double step = disk->wander * sqrt(fmax(1 - kept * kept, 0)) * normal(random);

		state->log_wander = fmax(fmin(kept * state->log_wander + step, most), -most);
		state->wander = exp(state->log_wander);
		state->wandered_at = time;
	}
	return state->wander;
}

static double slowdown(struct disk_state *state, const struct sim_disk *disk, enum io_op op,
		       double start, struct random *random)
{
	double times = disk->wander > 0 ? wandered(state, disk, start, random) : 1;

	if (disk->slower > 0 && start >= state->began + disk->slower_from &&
	    (disk->period == 0 || bout_left(state, disk, start) > 0))
		times *= disk->slower;
	if (disk->slower_reads > 0 && op == IO_READ)
		times *= disk->slower_reads;
	if (disk->doubles_in > 0)
		times *= exp2((start - state->began) / disk->doubles_in);
	return times;
}

static double service_of(const struct sim_disk *disk, enum io_op op, bool sequential)
{
	if (op > IO_WRITE)
		return op == IO_FLUSH ? disk->flush : disk->discard;
	return sequential && disk->sequential > 0 ? disk->sequential : disk->service;
}

static double thawed(const struct disk_state *state, const struct sim_disk *disk, double start)
{
	return disk->freezes ? start + bout_left(state, disk, start) : start;
}

static double serve_plainly(struct disk_state *state, const struct sim_disk *disk,
			    const struct disk_request *request, double start, struct random *random)
{
	double *channel = state->channel_free;
	double time = service_of(disk, request->op, request->sequential);

	for (unsigned c = 1; c < disk->channels; c++)
		channel = state->channel_free[c] < *channel ? &state->channel_free[c] : channel;
	start = thawed(state, disk, disk->channels && *channel > start ? *channel : start);
	if (disk->reorders)
		time /= 1 + 0.25 * log2(1 + state->in_flight);
	time *= slowdown(state, disk, request->op, start, random);
	if (random_unit(random) < disk->tail_share)
		time = disk->tail;
	*channel = start + time * jitter(random, disk->spread);
	if (disk->speed == 0 || request->op > IO_WRITE)
		return *channel;
	state->bus_free = fmax(state->bus_free, request->now) + request->bytes / disk->speed;
	return *channel + state->bus_free - request->now;
}

static double serve_by_nvme(struct disk_state *state, const struct sim_disk *disk,
			    const struct disk_request *request, double start, struct random *random)
{
	struct nvme_command command = {.op = request->op,
				       .bytes = request->bytes,
				       .sequential = request->sequential,
				       .start = thawed(state, disk, start)};

	command.slower = slowdown(state, disk, request->op, command.start, random);
	double end = nvme_serve(&state->drive, &disk->nvme, &command, random);
	if (disk->tail_share > 0 && random_unit(random) < disk->tail_share)
		end += disk->tail;
	return request->op == IO_FLUSH ? end + disk->flush : end;
}

double disk_serve(struct disk_state *state, const struct sim_disk *disk,
		  const struct disk_request *request, double *ready, struct random *random)
{
	double end;

	if (disk->rest > 0 && request->now - state->last_end > disk->rest)
		*ready = request->now + disk->waking;
	if (request->op == IO_DISCARD && disk->discard_speed > 0) {
		*ready = fmax(*ready, request->now) + request->bytes / disk->discard_speed;
		end = request->now + disk->discard;
	} else {
		double start = admitted(state, disk, request);

		start = start > *ready ? start : *ready;
		end = disk->nvme.dies ? serve_by_nvme(state, disk, request, start, random)
				      : serve_plainly(state, disk, request, start, random);
	}
	if (request->op == IO_FLUSH && disk->flush_blocks)
		*ready = end;
	end += disk->delay;
	state->last_end = end > state->last_end ? end : state->last_end;
	return end;
}

static double transfer_time(const struct sim_disk *disk, enum io_op op, uint32_t bytes)
{
	double speed = disk->nvme.dies ? disk->nvme.link_speed : disk->speed;

	return speed > 0 && op <= IO_WRITE ? bytes / speed : 0;
}

double disk_quiet_time(const struct sim_disk *disk, enum io_op op, uint32_t bytes)
{
	const struct nvme_spec *nvme = &disk->nvme;

	if (!nvme->dies)
		return service_of(disk, op, false) + transfer_time(disk, op, bytes);
	if (op == IO_FLUSH)
		return nvme->write + nvme->flush + disk->flush;
	return (op == IO_WRITE ? nvme->write : nvme->read) + transfer_time(disk, op, bytes);
}

double disk_cost(const struct sim_disk *disk, enum io_op op, uint32_t bytes, bool sequential)
{
	const struct nvme_spec *nvme = &disk->nvme;
	double cost = transfer_time(disk, op, bytes);

	if (!nvme->dies)
		cost = fmax(cost, service_of(disk, op, sequential) /
					  (disk->channels ? disk->channels : ANY_CHANNELS));
	else if (op == IO_WRITE)
		cost = fmax(cost, bytes / nvme_lasting_write_speed(nvme, sequential));
	else if (op != IO_READ)
		cost = disk_quiet_time(disk, op, bytes);
	else if (!sequential)
		cost = fmax(cost, ceil((double)bytes / NVME_PAGE_BYTES) * nvme->read / nvme->dies);
	if (disk->cap_iops > 0)
		cost = fmax(cost, 1 / disk->cap_iops);
	return disk->cap_bytes > 0 && op <= IO_WRITE ? fmax(cost, bytes / disk->cap_bytes) : cost;
}

struct sim_disk disk_scaled(struct sim_disk disk, double scale)
{
	disk.service *= scale;
	disk.sequential *= scale;
	disk.flush *= scale;
	disk.discard *= scale;
	disk.tail *= scale;
	disk.delay *= scale;
	disk.speed /= scale;
	disk.discard_speed /= scale;
	disk.cap_iops /= scale;
	disk.cap_bytes /= scale;
	disk.nvme = nvme_scaled(disk.nvme, scale);
	/* So that a slower load meets these after as many seconds. */
	disk.nvme.free_bytes /= scale;
	disk.nvme.slc_bytes /= scale;
	return disk;
}
