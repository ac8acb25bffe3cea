#include "agent/processes/processes.h"

#include "agent/processes/cgroup_totals.h"
#include "agent/processes/process_load.h"

struct disk_processes {
	pthread_mutex_t lock; /* held only to add and to describe, neither of which waits */
	struct process_load load;
	struct cgroup_totals cgroups;
};

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	const struct processes *processes = context;
	struct disk_processes *state = stage_state(&processes->stage, disk);

	state->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return 0;
}

static void take_slice(void *context, struct traced_disk *disk, const struct slice *slice)
{
	const struct processes *processes = context;
	struct disk_processes *state = stage_state(&processes->stage, disk);

	pthread_mutex_lock(&state->lock);
	process_load_add(&state->load, slice);
	cgroup_totals_add(&state->cgroups, slice, tracing_owners(processes->tracing));
	pthread_mutex_unlock(&state->lock);
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	const struct processes *processes = context;
	struct disk_processes *state = stage_state(&processes->stage, disk);

	pthread_mutex_lock(&state->lock);
	json_object_object_add(object, "recent", process_load_recent_json(&state->load));
	/* The metrics, which ask for the figures alone, show cgroups and no process. */
	if (detail == STATUS_FIGURES)
		json_object_object_add(object, "cgroups", cgroup_totals_json(&state->cgroups));
	else
		json_object_object_add(
			object, "users",
			process_load_users_json(&state->load, tracing_owners(processes->tracing)));
	pthread_mutex_unlock(&state->lock);
}

void processes_init(struct processes *processes, struct disk_table *table,
		    const struct tracing *tracing)
{
	static const struct stage_ops ops = {.state_bytes = sizeof(struct disk_processes),
					     .attach = attach,
					     .take_slice = take_slice,
					     .describe_disk = describe_disk};

	processes->tracing = tracing;
	disk_table_add_stage(table, &processes->stage, &ops, processes);
}
