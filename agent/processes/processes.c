#include "agent/processes/processes.h"

#include "agent/processes/process_load.h"

static void take_ios(void *context, struct traced_disk *disk, const struct io *ios, size_t count)
{
	const struct processes *processes = context;
	const struct monitor *monitor = tracing_monitor(processes->tracing, disk);
	struct threshold threshold;

	process_load_add(stage_state(&processes->stage, disk), ios, count,
			 monitor_status(monitor).completed,
			 monitor_threshold(monitor, &threshold) ? &threshold : NULL);
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	const struct processes *processes = context;

	if (detail >= STATUS_PROCESSES)
		json_object_object_add(object, "users",
				       process_load_json(stage_state(&processes->stage, disk)));
}

void processes_init(struct processes *processes, struct disk_table *table,
		    const struct tracing *tracing)
{
	static const struct stage_ops ops = {.state_bytes = sizeof(struct process_load),
					     .take_ios = take_ios,
					     .describe_disk = describe_disk};

	processes->tracing = tracing;
	disk_table_add_stage(table, &processes->stage, &ops, processes);
}
