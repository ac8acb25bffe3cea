/* A monitor's part of a disk's status. */
#ifndef AGENT_TRACE_MONITOR_JSON_H
#define AGENT_TRACE_MONITOR_JSON_H

#include "agent/trace/monitor.h"
#include "base/json.h"

/* `with_figures` adds the histograms, and the totals since the start. */
void monitor_put_json(json_object *device, const struct monitor *monitor, bool with_figures);

#endif
