#include "agent/processes/process_load.h"

#include <stdlib.h>
#include <string.h>

#define KEEP 0.6F	/* of a running mean, each second */
#define FORGOTTEN 0.02F /* I/Os a second */
#define BYTES_LIKE_AN_IO 65536

/* How full the table may be for each to get a place. Between slices there is room for newcomers. */
#define KEPT_PROCESSES 128
#define KEPT_OWNERS 160
#define NEW_PROCESSES 224
#define NEW_OWNERS (PROCESS_LOAD_MAX - 1)

static void add_rates(struct op_rates *sum, struct op_rates more, float weight)
{
	sum->ios += weight * more.ios;
	sum->bytes += weight * more.bytes;
	sum->ended += weight * more.ended;
	sum->slow += weight * more.slow;
	sum->time_ns += weight * more.time_ns;
	sum->wait_ns += weight * more.wait_ns;
}

static struct op_rates sum_up_to(const struct op_rates *ops, enum io_op last)
{
	struct op_rates sum = {0};

	for (size_t op = 0; op <= last; op++)
		add_rates(&sum, ops[op], 1);
	return sum;
}

static bool is_forgotten(struct op_rates rates)
{
	return rates.ios < FORGOTTEN && rates.ended < FORGOTTEN;
}

/* NULL if it is not there, and the table already has `most`. */
static struct process *find(struct process_load *load, uint32_t owner, uint32_t pid, size_t most)
{
	for (size_t i = 0; i < load->count; i++)
		if (load->processes[i].pid == pid && load->processes[i].owner == owner)
			return &load->processes[i];
	if (load->count >= most)
		return NULL;
	load->processes[load->count] = (struct process){owner, pid};
	return &load->processes[load->count++];
}

static struct process *find_owner(struct process_load *load, uint32_t owner, size_t most)
{
	struct process *process = find(load, owner, 0, most);

	return process ? process : find(load, 0, 0, PROCESS_LOAD_MAX);
}

static float load_of(const struct process *process)
{
	struct op_rates all = sum_up_to(process->ops, IO_DISCARD);

	return all.ios + all.slow + sum_up_to(process->ops, IO_WRITE).bytes / BYTES_LIKE_AN_IO;
}

static int by_falling_load(const void *a, const void *b)
{
	return (load_of(a) < load_of(b)) - (load_of(a) > load_of(b));
}

/* The lightest give up their places, so that a heavy newcomer finds one. */
static void make_room(struct process_load *load)
{
	size_t count = load->count;

	if (count <= KEPT_OWNERS + 1)
		return;
	load->count = KEPT_PROCESSES;
	for (size_t i = KEPT_PROCESSES; i < count; i++) {
		struct process light = load->processes[i];
		struct process *sum = find_owner(load, light.owner, KEPT_OWNERS);

		for (size_t op = 0; op <= IO_DISCARD; op++)
			add_rates(&sum->ops[op], light.ops[op], 1);
	}
}

static void fade_ops(struct op_rates *ops, float keep)
{
	for (size_t op = 0; op <= IO_DISCARD; op++) {
		struct op_rates before = ops[op];

		ops[op] = (struct op_rates){0};
		if (!is_forgotten(before))
			add_rates(&ops[op], before, keep);
	}
}

static void fade(struct process_load *load, float keep)
{
	size_t kept = 0;

	fade_ops(load->all, keep);
	for (size_t i = 0; i < load->count; i++) {
		fade_ops(load->processes[i].ops, keep);
		struct op_rates left = sum_up_to(load->processes[i].ops, IO_DISCARD);
		if (left.ios > 0 || left.ended > 0)
			load->processes[kept++] = load->processes[i];
	}
	load->count = kept;
}

void process_load_add(struct process_load *load, const struct slice *slice)
{
	float seconds = (float)(slice->end_ns - slice->start_ns) / NS_PER_S;
	float keep = powf(KEEP, seconds), weight = (1 - keep) / seconds;

	make_room(load);
	fade(load, keep);
	for (size_t i = 0; i < slice->entry_count; i++) {
		const struct slice_entry *entry = &slice->entries[i];
		struct process *process = find(load, entry->owner, entry->pid, NEW_PROCESSES);
		struct op_rates sums = {(float)entry->issued,  (float)entry->bytes,
					(float)entry->ended,   (float)entry->slow,
					(float)entry->time_ns, (float)entry->wait_ns};

		if (!process)
			process = find_owner(load, entry->owner, NEW_OWNERS);
		add_rates(&process->ops[entry->op], sums, weight);
		add_rates(&load->all[entry->op], sums, weight);
	}
	qsort(load->processes, load->count, sizeof(*load->processes), by_falling_load);
}

static double mean_ns(float sum_ns, struct op_rates rates)
{
	return rates.ended > 0 ? round((double)(fmaxf(sum_ns, 0) / rates.ended)) : NAN;
}

json_object *process_load_recent_json(const struct process_load *load)
{
	json_object *recent = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		json_object *object = json_object_new_object();
		struct op_rates rates = load->all[op];

		json_put_figure(object, "ios", rates.ios);
		json_put_figure(object, "bytes", rates.bytes);
		json_put_figure(object, "latency_ns",
				mean_ns(rates.time_ns - rates.wait_ns, rates));
		json_put_figure(object, "wait_ns", mean_ns(rates.wait_ns, rates));
		json_object_object_add(recent, io_op_name(op), object);
	}
	return recent;
}

static json_object *user_json(const struct process *process, const struct owner *owner)
{
	struct op_rates data = sum_up_to(process->ops, IO_WRITE);
	struct op_rates all = sum_up_to(process->ops, IO_DISCARD);
	struct owner_unit unit = owner_unit(owner);
	json_object *object = json_object_new_object();

	json_put_count(object, "pid", process->pid);
	json_put_text(object, "name", owner->name);
	json_put_text(object, "kind", owner_kind_name(owner->kind));
	json_put_text(object, "cgroup", *owner->cgroup ? owner->cgroup : NULL);
	json_put_text(object, "unit", *unit.text ? unit.text : NULL);
	json_put_figure(object, "ios", data.ios);
	json_put_figure(object, "bytes", data.bytes);
	json_put_figure(object, "slow_ios", data.slow);
	json_put_figure(object, "read_bytes", process->ops[IO_READ].bytes);
	json_put_figure(object, "write_bytes", process->ops[IO_WRITE].bytes);
	json_put_figure(object, "flushes", process->ops[IO_FLUSH].ios);
	json_put_figure(object, "discards", process->ops[IO_DISCARD].ios);
	json_put_figure(object, "discard_bytes", process->ops[IO_DISCARD].bytes);
	json_put_figure(object, "time_ns", mean_ns(all.time_ns, all));
	return object;
}

json_object *process_load_users_json(const struct process_load *load, struct owner_source owners)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < load->count; i++) {
		struct owner owner = owners.find(owners.context, load->processes[i].owner);

		json_object_array_add(array, user_json(&load->processes[i], &owner));
	}
	return array;
}
