#include "bench/sim/nvme.h"

#include <math.h>

/* Linux's default timeouts for the two power states. */
#define DOZE_AFTER 0.1
#define SLEEP_AFTER 2.0

#define LOGISTIC_SCALE 0.5513 /* sqrt(3) / pi, for a standard deviation of 1 */

/* Unlike fmax, it is one instruction. */
static double later(double a, double b)
{
	return a > b ? a : b;
}

static void fill_jitter(float *quantiles, double spread)
{
	double sum = 0;

	for (int q = 0; q < NVME_QUANTILES; q++) {
		double share = (q + 0.5) / NVME_QUANTILES;

		quantiles[q] = (float)pow(share / (1 - share), LOGISTIC_SCALE * spread);
		sum += quantiles[q];
	}
	for (int q = 0; q < NVME_QUANTILES; q++)
		quantiles[q] *= (float)(NVME_QUANTILES / sum);
}

void nvme_prepare(struct nvme_drive *drive, const struct nvme_spec *spec)
{
	if (drive->waits[0] > 0 && drive->read_spread == spec->read_spread &&
	    drive->write_spread == spec->write_spread)
		return;
	drive->read_spread = spec->read_spread;
	drive->write_spread = spec->write_spread;
	fill_jitter(drive->read_jitter, spec->read_spread);
	fill_jitter(drive->write_jitter, spec->write_spread);
	for (int q = 0; q < NVME_QUANTILES; q++)
		drive->waits[q] = (float)-log((q + 0.5) / NVME_QUANTILES);
}

static double pick(const float *quantiles, struct random *random)
{
	return quantiles[random_next(random) % NVME_QUANTILES];
}

static unsigned next_in_ring(unsigned index, unsigned count)
{
	return index + 1 < count ? index + 1 : 0;
}

/* Returns when the data has crossed, if the flash took `ready` to have it or to take it. */
static double cross_link(struct nvme_drive *drive, const struct nvme_spec *spec,
			 const struct nvme_command *command, double ready)
{
	double crossing = command->slower * command->bytes / spec->link_speed;

	drive->link_free = later(drive->link_free, command->start) + crossing;
	return later(drive->link_free, ready + crossing);
}

static double read_dies(struct nvme_drive *drive, const struct nvme_spec *spec,
			const struct nvme_command *command, double start, struct random *random)
{
	unsigned die = (unsigned)random_below(random, spec->dies);
	double each = command->slower * spec->read * pick(drive->read_jitter, random), end = start;
	double suspend = command->slower * spec->suspend * pick(drive->waits, random);

	for (uint64_t done = 0; done < command->bytes; done += NVME_PAGE_BYTES) {
		double begins = start < drive->programming_until[die] ? start + suspend : start;

		drive->reading_until[die] =
			later(drive->reading_until[die], begins) +
			(die == 0 && spec->bad_die > 0 ? spec->bad_die : 1) * each;
		end = later(end, drive->reading_until[die]);
		die = next_in_ring(die, spec->dies);
	}
	return end;
}

/* What goes on from the last read has been fetched ahead, and is as quick as a write. */
static double serve_read(struct nvme_drive *drive, const struct nvme_spec *spec,
			 const struct nvme_command *command, struct random *random)
{
	double start = command->start +
		       spec->blocking * later(drive->writes_wait_until - command->start, 0);

	if (!command->sequential)
		return read_dies(drive, spec, command, start, random);
	return start + command->slower * spec->write * pick(drive->write_jitter, random);
}

/* How far garbage collection has set in, from 0 to 1. */
static double collecting(const struct nvme_drive *drive, const struct nvme_spec *spec)
{
	if (spec->amplification <= 1 || drive->used_bytes < spec->free_bytes)
		return 0;
	return drive->used_bytes >= 2 * spec->free_bytes ? 1
							 : drive->used_bytes / spec->free_bytes - 1;
}

static double page_time(struct nvme_drive *drive, const struct nvme_spec *spec,
			const struct nvme_command *command)
{
	if (spec->slc_bytes > 0) {
		double idle = later(command->start - drive->programmed, 0);

		drive->slc_used_bytes =
			later(drive->slc_used_bytes - idle * spec->program_speed, 0);
		if (drive->slc_used_bytes < spec->slc_bytes) {
			drive->slc_used_bytes += NVME_PAGE_BYTES;
			return NVME_PAGE_BYTES / spec->slc_speed;
		}
	}
	double copied =
		command->sequential ? 0 : collecting(drive, spec) * (spec->amplification - 1);
	return NVME_PAGE_BYTES * (1 + copied) / spec->program_speed;
}

/* Hands the full page to a die, and returns when the next one is free to be filled. */
static double program_page(struct nvme_drive *drive, const struct nvme_spec *spec,
			   const struct nvme_command *command)
{
	double pages = spec->buffer_bytes / NVME_PAGE_BYTES;
	double time = command->slower * page_time(drive, spec, command);
	double start = later(drive->programmed, command->start);

	if (spec->amplification > 1)
		drive->used_bytes += NVME_PAGE_BYTES;
	if (spec->erase > 0 && !command->sequential) {
		drive->unerased_bytes += collecting(drive, spec) * NVME_PAGE_BYTES;
		if (drive->unerased_bytes >= spec->erase_every_bytes) {
			drive->unerased_bytes = 0;
			start += command->slower * spec->erase;
		}
	}
	drive->programmed = drive->page_free[drive->next_page] = start + time;
	drive->programming_until[drive->next_die] = start + time * spec->dies;
	drive->next_die = next_in_ring(drive->next_die, spec->dies);
	drive->next_page = next_in_ring(drive->next_page, pages < NVME_MAX_BUFFER_PAGES
								  ? (unsigned)pages
								  : NVME_MAX_BUFFER_PAGES);
	return drive->page_free[drive->next_page];
}

static double serve_write(struct nvme_drive *drive, const struct nvme_spec *spec,
			  const struct nvme_command *command, struct random *random)
{
	double jitter = command->slower * pick(drive->write_jitter, random);

	drive->dirty = true;
	drive->open_bytes += command->bytes;
	while (drive->open_bytes >= NVME_PAGE_BYTES) {
		drive->open_bytes -= NVME_PAGE_BYTES;
		drive->writes_wait_until =
			later(drive->writes_wait_until, program_page(drive, spec, command));
	}
	double end = later(command->start, drive->writes_wait_until) + jitter * spec->write;
	if (spec->write_through == 0)
		return end;
	double *until = &drive->programming_until[random_below(random, spec->dies)];
	*until = later(*until, end) + jitter * spec->write_through;
	return *until;
}

static double serve_flush(struct nvme_drive *drive, const struct nvme_spec *spec,
			  const struct nvme_command *command, struct random *random)
{
	double jitter = command->slower * pick(drive->write_jitter, random);

	if (spec->flush > 0 && drive->dirty) {
		drive->programmed = later(drive->programmed, command->start) + jitter * spec->flush;
		drive->flushed = drive->programmed;
		drive->dirty = false;
	}
	return later(drive->flushed, command->start + jitter * spec->write);
}

static double serve_discard(struct nvme_drive *drive, const struct nvme_spec *spec,
			    const struct nvme_command *command)
{
	drive->used_bytes = later(drive->used_bytes - command->bytes, 0);
	if (spec->discard_speed == 0)
		return command->start + command->slower * spec->read;
	drive->programmed = later(drive->programmed, command->start) +
			    command->slower * command->bytes / spec->discard_speed;
	drive->writes_wait_until = drive->programmed;
	return drive->programmed + command->slower * spec->read;
}

double nvme_serve(struct nvme_drive *drive, const struct nvme_spec *spec,
		  const struct nvme_command *command, struct random *random)
{
	struct nvme_command awake = *command;
	double idle = command->start - drive->idle_from, end;

	if (idle > DOZE_AFTER)
		drive->awake_from = command->start + spec->wake[idle > SLEEP_AFTER];
	awake.start = later(command->start, drive->awake_from);
	if (command->op == IO_READ)
		end = cross_link(drive, spec, &awake, serve_read(drive, spec, &awake, random));
	else if (command->op == IO_WRITE)
		end = cross_link(drive, spec, &awake, serve_write(drive, spec, &awake, random));
	else if (command->op == IO_FLUSH)
		end = serve_flush(drive, spec, &awake, random);
	else
		end = serve_discard(drive, spec, &awake);
	drive->idle_from = later(drive->idle_from, end);
	return end;
}

struct nvme_spec nvme_scaled(struct nvme_spec spec, double scale)
{
	spec.read *= scale;
	spec.write *= scale;
	spec.suspend *= scale;
	spec.flush *= scale;
	spec.erase *= scale;
	spec.wake[0] *= scale;
	spec.wake[1] *= scale;
	spec.write_through *= scale;
	spec.link_speed /= scale;
	spec.program_speed /= scale;
	spec.discard_speed /= scale;
	spec.slc_speed /= scale;
	return spec;
}

double nvme_lasting_write_speed(const struct nvme_spec *spec, bool sequential)
{
	if (sequential || spec->amplification <= 1)
		return spec->program_speed;
	return 1 / (spec->amplification / spec->program_speed +
		    (spec->erase > 0 ? spec->erase / spec->erase_every_bytes : 0));
}
