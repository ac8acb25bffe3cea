/* The drives in status and in events. */
#ifndef AGENT_SMART_DRIVE_JSON_H
#define AGENT_SMART_DRIVE_JSON_H

#include "agent/disk/inventory.h"
#include "agent/smart/drive_table.h"
#include "base/json.h"

/* Adds `device`, `type`, `model`, `serial` and the health. It does not take the lock. */
void drive_put_json(json_object *object, const struct drive_table *table,
		    const struct smart_drive *drive);

/* Adds `drives`: each drive, and each path that has given no reading. */
void drive_table_put_json(struct drive_table *table, json_object *status, bool with_attributes);

/*
 * Adds a traced disk's `drive` and health, from its drive and from its latency. Good news counts
 * only from a poll since `fresh_ns`.
 */
void drive_table_put_disk_json(struct drive_table *table, json_object *device,
			       const struct disk *disk, int64_t fresh_ns, bool lastingly_slow);

#endif
