/* All that the agent shows of itself, as JSON: `status`, `top` and the metrics are views of it. */
#ifndef AGENT_SERVE_STATUS_H
#define AGENT_SERVE_STATUS_H

#include "agent/core/disk_table.h"
#include "agent/core/events.h"
#include "agent/hotplug/presence.h"
#include "agent/slowness/slowness.h"
#include "agent/stall/logbook.h"
#include "agent/trace/readers.h"

struct status_sources {
	struct disk_table *table;
	struct events *events;
	const struct readers *readers;
	struct logbook *logbook;
	struct slowness *slowness;
	struct presence *presence;
	int64_t started_ns;
	_Atomic int64_t complained_ns; /* when the log last had a name that matches no disk */
};

json_object *status_object(const struct status_sources *sources, enum status_detail detail);

#endif
