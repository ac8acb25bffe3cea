#include "agent/space/space.h"

struct last_measurement {
	bool taken;
	uint64_t completed;
};

/* A disk that has done no I/O is as full as it was, and is left to sleep. */
static int64_t measure(void *context)
{
	struct space_stage *space = context;
	struct traced_disk *disks[MAX_RINGS];
	struct disk_space results[MAX_RINGS];
	struct disk_view view;
	size_t count = 0;

	disk_view_open(&view, space->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		struct last_measurement *last = stage_state(&space->stage, view.disks[i]);
		struct monitor *monitor = tracing_monitor(space->tracing, view.disks[i]);
		struct monitor_status status = monitor_status(monitor);
		uint64_t completed = status.completed;

		/* An Identify that times out would have the kernel reset the controller. */
		if (status.unresponsive || (!completed && status.verdict != VERDICT_FAST))
			continue;
		if (last->taken && completed == last->completed)
			continue;
		*last = (struct last_measurement){true, completed};
		disks[count] = view.disks[i];
		results[count++].name = view.disks[i]->info.name;
	}
	disk_space_measure(&space->meter, results, count);
	for (size_t i = 0; i < count; i++) {
		struct last_measurement *last = stage_state(&space->stage, disks[i]);

		last->taken = !results[i].late;
		if (last->taken)
			monitor_set_space(tracing_monitor(space->tracing, disks[i]),
					  results[i].space);
	}
	disk_view_close(&view);
	return DISK_SPACE_PERIOD_NS;
}

void space_init(struct space_stage *space, struct disk_table *table, const struct tracing *tracing,
		const struct helper *helper)
{
	static const struct stage_ops ops = {.state_bytes = sizeof(struct last_measurement)};

	*space = (struct space_stage){.worker = {"blkcast-space", 0, -1, measure, space},
				      .tracing = tracing,
				      .meter = {helper}};
	disk_table_add_stage(table, &space->stage, &ops, space);
}

void space_free(struct space_stage *space)
{
	space_meter_free(&space->meter);
}
