#include "agent/processes/processes.h"

#include <stdlib.h>
#include <string.h>

#include "agent/disk/sysfs.h"
#include "model/failure/reading.h"

#define KEEP 0.6F      /* of a running mean, each second */
#define FORGOTTEN 0.2F /* I/Os a second */
#define KEPT_IN_A_CROWD (USERS_MAX * 3 / 4)
#define BYTES_LIKE_AN_IO 65536
#define LOOKUPS_A_SECOND 256
#define TRUSTED_SECONDS 60 /* after which a thread's id may have passed to another */

static struct user *find(struct users *users, uint32_t pid)
{
	for (size_t i = 0; i < users->count; i++)
		if (users->processes[i].pid == pid)
			return &users->processes[i];
	if (pid && users->count >= USERS_MAX - 1)
		return find(users, 0);
	users->processes[users->count] = (struct user){pid};
	return &users->processes[users->count++];
}

static float load_of(const struct user *user)
{
	return user->ios + user->slow_ios + user->bytes / BYTES_LIKE_AN_IO;
}

static int by_falling_load(const void *a, const void *b)
{
	return (load_of(a) < load_of(b)) - (load_of(a) > load_of(b));
}

/* The lightest give up their places, so that a heavy newcomer finds one. */
static void make_room(struct users *users)
{
	struct user rest = {0};

	if (users->count <= KEPT_IN_A_CROWD)
		return;
	qsort(users->processes, users->count, sizeof(rest), by_falling_load);
	while (users->count > KEPT_IN_A_CROWD) {
		const struct user *last = &users->processes[--users->count];

		rest = (struct user){0, rest.ios + last->ios, rest.bytes + last->bytes,
				     rest.slow_ios + last->slow_ios};
	}
	struct user *others = find(users, 0);
	*others = (struct user){0, others->ios + rest.ios, others->bytes + rest.bytes,
				others->slow_ios + rest.slow_ios};
}

static void fade(struct users *users)
{
	size_t kept = 0;

	for (size_t i = 0; i < users->count; i++) {
		struct user user = users->processes[i];

		if (user.ios >= FORGOTTEN)
			users->processes[kept++] = (struct user){
				user.pid, KEEP * user.ios, KEEP * user.bytes, KEEP * user.slow_ios};
	}
	users->count = kept;
}

/* A thread that had gone before it was first looked up stands for itself. */
static uint32_t process_of(struct users *users, uint32_t tid)
{
	struct known_thread *known = &users->threads[tid % USERS_KNOWN_THREADS];
	bool trusted = known->tid == tid && users->second - known->second < TRUSTED_SECONDS;

	if (tid && !trusted && users->lookups_left) {
		struct sysfs_text status = sysfs_read("/proc/%u/status", tid);
		const char *field = strstr(status.text, "\nTgid:");

		users->lookups_left--;
		*known = (struct known_thread){
			tid, field ? (uint32_t)strtoul(field + strlen("\nTgid:"), NULL, 10) : tid,
			users->second};
	}
	return known->tid == tid ? known->pid : 0;
}

void users_add(struct users *users, const struct io *ios, size_t count, uint64_t completed,
	       const struct threshold *threshold)
{
	float weight =
		(1 - KEEP) * fmaxf((float)(completed - users->completed) / (float)(count + 1), 1);
	struct user *user = NULL;

	users->completed = completed;
	users->second++;
	users->lookups_left = LOOKUPS_A_SECOND;
	fade(users);
	make_room(users);
	for (size_t i = 0; i < count; i++) {
		const struct io *io = &ios[i];

		if (!io_moves_data(io))
			continue;
		uint32_t pid = process_of(users, io->tid);
		if (!user || user->pid != pid)
			user = find(users, pid);
		user->ios += weight;
		user->bytes += weight * (float)io->bytes;
		if (threshold && io->outcome != IO_LOST &&
		    io->latency_ns > threshold_for(threshold, io->op, io->bytes))
			user->slow_ios += weight;
	}
}

json_object *users_json(const struct users *users)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < users->count; i++) {
		const struct user *process = &users->processes[i];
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
