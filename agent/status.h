/* The agent's state as JSON. docs/commands.md lists the fields. */
#ifndef AGENT_STATUS_H
#define AGENT_STATUS_H

#include "agent/fleet.h"

/* To be freed. NULL if out of memory. */
char *status_json(struct fleet *fleet, bool pinned, int64_t uptime_ns);

#endif
