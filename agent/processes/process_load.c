#include "agent/processes/process_load.h"

#include <stdlib.h>
#include <string.h>

#include "agent/disk/sysfs.h"
#include "model/failure/reading.h"

#define KEEP 0.6F      /* of a running mean, each second */
#define FORGOTTEN 0.2F /* I/Os a second */
#define KEPT_WHEN_FULL (PROCESS_LOAD_MAX * 3 / 4)
#define BYTES_LIKE_AN_IO 65536
#define LOOKUPS_A_SECOND 256
#define TRUSTED_SECONDS 60 /* after which a thread's id may have passed to another */

static struct process *find(struct process_load *load, uint32_t pid)
{
	for (size_t i = 0; i < load->count; i++)
		if (load->processes[i].pid == pid)
			return &load->processes[i];
	if (pid && load->count >= PROCESS_LOAD_MAX - 1)
		return find(load, 0);
	load->processes[load->count] = (struct process){pid};
	return &load->processes[load->count++];
}

static float load_of(const struct process *process)
{
	return process->ios + process->slow_ios + process->bytes / BYTES_LIKE_AN_IO;
}

static int by_falling_load(const void *a, const void *b)
{
	return (load_of(a) < load_of(b)) - (load_of(a) > load_of(b));
}

/* The lightest give up their places, so that a heavy newcomer finds one. */
static void make_room(struct process_load *load)
{
	struct process rest = {0};

	if (load->count <= KEPT_WHEN_FULL)
		return;
	qsort(load->processes, load->count, sizeof(rest), by_falling_load);
	while (load->count > KEPT_WHEN_FULL) {
		const struct process *last = &load->processes[--load->count];

		rest = (struct process){0, rest.ios + last->ios, rest.bytes + last->bytes,
					rest.slow_ios + last->slow_ios};
	}
	struct process *others = find(load, 0);
	*others = (struct process){0, others->ios + rest.ios, others->bytes + rest.bytes,
				   others->slow_ios + rest.slow_ios};
}

static void fade(struct process_load *load)
{
	size_t kept = 0;

	for (size_t i = 0; i < load->count; i++) {
		struct process process = load->processes[i];

		if (process.ios >= FORGOTTEN)
			load->processes[kept++] =
				(struct process){process.pid, KEEP * process.ios,
						 KEEP * process.bytes, KEEP * process.slow_ios};
	}
	load->count = kept;
}

/* A thread that had gone before it was first looked up stands for itself. */
static uint32_t process_of(struct process_load *load, uint32_t tid)
{
	struct known_thread *known = &load->threads[tid % PROCESS_LOAD_KNOWN_THREADS];
	bool trusted = known->tid == tid && load->second - known->second < TRUSTED_SECONDS;

	if (tid && !trusted && load->lookups_left) {
		struct sysfs_text status = sysfs_read("/proc/%u/status", tid);
		const char *field = strstr(status.text, "\nTgid:");

		load->lookups_left--;
		*known = (struct known_thread){
			tid, field ? (uint32_t)strtoul(field + strlen("\nTgid:"), NULL, 10) : tid,
			load->second};
	}
	return known->tid == tid ? known->pid : 0;
}

void process_load_add(struct process_load *load, const struct io *ios, size_t count,
		      uint64_t completed, const struct threshold *threshold)
{
	float weight =
		(1 - KEEP) * fmaxf((float)(completed - load->completed) / (float)(count + 1), 1);
	struct process *process = NULL;

	load->completed = completed;
	load->second++;
	load->lookups_left = LOOKUPS_A_SECOND;
	fade(load);
	make_room(load);
	for (size_t i = 0; i < count; i++) {
		const struct io *io = &ios[i];

		if (!io_moves_data(io))
			continue;
		uint32_t pid = process_of(load, io->tid);
		if (!process || process->pid != pid)
			process = find(load, pid);
		process->ios += weight;
		process->bytes += weight * (float)io->bytes;
		if (threshold && io->outcome != IO_LOST &&
		    io->latency_ns > threshold_for(threshold, io->op, io->bytes))
			process->slow_ios += weight;
	}
}

json_object *process_load_json(const struct process_load *load)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < load->count; i++) {
		const struct process *process = &load->processes[i];
		json_object *object = json_object_new_object();
		char name[READING_TEXT_BYTES];

		reading_set_text(name, sysfs_read("/proc/%u/comm", process->pid).text);
		json_put_count(object, "pid", process->pid);
		json_put_text(object, "name",
			      *name	     ? name
			      : process->pid ? "(gone)"
					     : "(kernel or others)");
		json_put_figure(object, "ios", process->ios);
		json_put_figure(object, "bytes", process->bytes);
		json_put_figure(object, "slow_ios", process->slow_ios);
		json_object_array_add(array, object);
	}
	return array;
}
