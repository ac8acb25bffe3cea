/* The drive table as it is saved, so that verdicts and types outlast a restart. */
#ifndef AGENT_SMART_DRIVE_FILE_H
#define AGENT_SMART_DRIVE_FILE_H

#include "agent/smart/drive_table.h"
#include "base/json.h"

json_object *drive_file_make(const struct drive_table *table);

/* Adds the saved drives, but for those that have been read since. Call it with the lock. */
void drive_file_restore(struct drive_table *table, json_object *file);

#endif
