/* When a drive's health is worth an event. */
#ifndef AGENT_SMART_HEALTH_EVENT_H
#define AGENT_SMART_HEALTH_EVENT_H

#include "agent/core/events.h"
#include "agent/smart/drive_table.h"

/* Raises an event if the health has changed since the last one, and notes that in the drive. */
void health_event_raise(struct events *events, struct smart_drive *drive);

#endif
