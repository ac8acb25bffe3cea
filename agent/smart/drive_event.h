/* Events about drives. They are for the SMART thread, and take no lock. */
#ifndef AGENT_SMART_DRIVE_EVENT_H
#define AGENT_SMART_DRIVE_EVENT_H

#include "agent/core/events.h"
#include "agent/smart/drive_table.h"

/* An event with the drive's fields, for events_add. */
json_object *drive_event_new(const char *kind, const struct drive_table *table,
			     const struct smart_drive *drive);

/* Raises an event if the health has changed since the last one, and notes that in the drive. */
void drive_event_on_health(struct events *events, const struct drive_table *table,
			   struct smart_drive *drive);

#endif
