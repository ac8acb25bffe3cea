#include "bench/sim/describe.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

PRINTF_LIKE(2) static void add(struct description *line, const char *format, ...)
{
	size_t used = strlen(line->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->text + used, sizeof(line->text) - used, format, arguments);
	va_end(arguments);
}

static void add_figure(struct description *line, const char *name, double figure)
{
	if (figure > 0)
		add(line, ", %s %.*f", name, figure < 10 ? 2 : 0, figure);
}

static void add_count(struct description *line, const char *name, unsigned count)
{
	if (count)
		add(line, ", %s %u", name, count);
}

static void add_time(struct description *line, const char *name, double seconds)
{
	if (seconds > 0)
		add(line, ", %s %s", name, format_duration(llrint(seconds * NS_PER_S)).text);
}

static const char *sort_of(const struct sim_disk *disk)
{
	if (disk->nvme.dies)
		return disk->nvme.slc_bytes > 0 ? "consumer NVMe" : "NVMe";
	if (disk->reorders)
		return "hard disk";
	return disk->cap_iops > 0 || disk->cap_bytes > 0 ? "capped volume" : "plain disk";
}

static void add_disk(struct description *line, const struct sim_disk *disk)
{
	add(line, "%s %s", sort_of(disk), format_duration(llrint(disk->service * NS_PER_S)).text);
	add_count(line, "channels", disk->channels);
	add_count(line, "tags", disk->tags);
	add_figure(line, "cap IOPS", disk->cap_iops);
	add_figure(line, "cap MB/s", disk->cap_bytes / 1e6);
	add_figure(line, "amplification",
		   disk->nvme.amplification > 1 ? disk->nvme.amplification : 0);
	add_time(line, "flush", disk->flush + disk->nvme.flush);
	add_time(line, "wakes in", disk->waking + disk->nvme.wake[0]);
	add_figure(line, "wander", disk->wander);
	add_figure(line, "slower", disk->slower);
	add_figure(line, "slower reads", disk->slower_reads);
	add_figure(line, "bad die", disk->nvme.bad_die);
	add_time(line, "writes through in", disk->nvme.write_through);
	add_time(line, "doubles in", disk->doubles_in);
	add_time(line, disk->freezes ? "frozen for" : "for", disk->bout);
	add_time(line, "every", disk->period);
	add_time(line, "delay", disk->delay);
	add_time(line, "tail", disk->tail_share > 0 ? disk->tail : 0);
	add_figure(line, "% in tail", 100 * disk->tail_share);
	add_figure(line, "% failing", 100 * disk->fail_share);
}

static void add_job(struct description *line, const struct sim_job *job, unsigned place)
{
	add(line, "; %u: %s%s %uk ", job->owner ? job->owner : place,
	    job->sequential ? "sequential " : "", io_op_name(job->op), job->bytes / 1024);
	if (job->rate > 0)
		add(line, "%.*f/s%s", job->rate < 10 ? 2 : 0, job->rate,
		    job->paced ? " paced" : "");
	else
		add(line, "flat out");
	add_count(line, "depth", job->depth);
	add_count(line, "batch", job->batch);
	add_count(line, "syncs every", job->sync_every);
	add_time(line, "from", job->from);
	add_time(line, "until", job->until);
	add_time(line, "rests", job->rests);
}

struct description describe_phase(const struct sim_phase *phase)
{
	struct description line = {.text = ""};

	add_disk(&line, &phase->disk);
	for (unsigned j = 0; j < SIM_JOBS; j++)
		if (phase->jobs[j].depth)
			add_job(&line, &phase->jobs[j], j + 1);
	return line;
}
