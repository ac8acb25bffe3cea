#include "agent/users.h"

#include <stdlib.h>
#include <string.h>

#include "agent/disk/sysfs.h"
#include "model/failure/reading.h"

#define KEEP 0.6F      /* of a running mean, each second */
#define FORGOTTEN 0.2F /* I/Os a second */

static void fade(struct users *users)
{
	size_t kept = 0;

	for (size_t i = 0; i < users->count; i++) {
		struct user user = users->threads[i];

		if (user.ios >= FORGOTTEN)
			users->threads[kept++] = (struct user){
				user.tid, KEEP * user.ios, KEEP * user.bytes, KEEP * user.slow_ios};
	}
	users->count = kept;
}

/* The last place is for all who find no room, under the id of the unknown, 0. */
static struct user *find(struct user *all, size_t *count, uint32_t id)
{
	for (size_t i = 0; i < *count; i++)
		if (all[i].tid == id)
			return &all[i];
	if (id && *count >= USERS_MAX - 1)
		return find(all, count, 0);
	all[*count] = (struct user){id};
	return &all[(*count)++];
}

void users_add(struct users *users, const struct io *ios, size_t count, uint64_t completed,
	       const struct threshold *threshold)
{
	float weight =
		(1 - KEEP) * fmaxf((float)(completed - users->completed) / (float)(count + 1), 1);
	struct user *user = NULL;

	users->completed = completed;
	fade(users);
	for (const struct io *io = ios; io < ios + count; io++) {
		if (!io_moves_data(io))
			continue;
		if (!user || user->tid != io->tid)
			user = find(users->threads, &users->count, io->tid);
		user->ios += weight;
		user->bytes += weight * (float)io->bytes;
		if (threshold && io->outcome != IO_LOST &&
		    io->latency_ns > threshold_for(threshold, io->op, io->bytes))
			user->slow_ios += weight;
	}
}

/* A thread that has gone stands for itself. */
static uint32_t process_of(uint32_t tid)
{
	struct sysfs_text status = sysfs_read("/proc/%u/status", tid);
	const char *field = strstr(status.text, "\nTgid:");

	return field ? (uint32_t)strtoul(field + strlen("\nTgid:"), NULL, 10) : tid;
}

json_object *users_json(const struct users *users)
{
	json_object *array = json_object_new_array();
	struct user processes[USERS_MAX];
	size_t count = 0;

	for (const struct user *thread = users->threads; thread < users->threads + users->count;
	     thread++) {
		struct user *process = find(processes, &count, process_of(thread->tid));

		process->ios += thread->ios;
		process->bytes += thread->bytes;
		process->slow_ios += thread->slow_ios;
	}
	for (const struct user *process = processes; process < processes + count; process++) {
		json_object *object = json_object_new_object();
		char name[READING_TEXT_BYTES];

		reading_set_text(name, sysfs_read("/proc/%u/comm", process->tid).text);
		json_put_count(object, "pid", process->tid);
		json_put_text(object, "name",
			      *name	     ? name
			      : process->tid ? "(gone)"
					     : "(kernel or unknown)");
		json_put_figure(object, "ios", process->ios);
		json_put_figure(object, "bytes", process->bytes);
		json_put_figure(object, "slow_ios", process->slow_ios);
		json_object_array_add(array, object);
	}
	return array;
}
