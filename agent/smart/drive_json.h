/* The drives in status and in events. */
#ifndef AGENT_SMART_DRIVE_JSON_H
#define AGENT_SMART_DRIVE_JSON_H

#include "agent/smart/drive_table.h"
#include "base/json.h"

/* Adds `device`, `type`, `model`, `serial` and the health. */
void drive_put_json(json_object *object, const struct smart_drive *drive);

/* Adds `smart_problem` and `drives`, which includes those behind a RAID controller. */
void drive_table_put_json(struct drive_table *table, json_object *status, bool with_attributes);

/* Adds a traced disk's `drive` and health, from a poll since `fresh_ns` and from its latency. */
void drive_table_put_disk_json(struct drive_table *table, json_object *device,
			       const struct disk *disk, int64_t fresh_ns, bool lastingly_slow);

#endif
