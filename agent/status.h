/* The agent's state as JSON. docs/commands.md lists the fields. */
#ifndef AGENT_STATUS_H
#define AGENT_STATUS_H

#include "agent/smart/smart.h"

/* To be freed. NULL if out of memory. */
char *status_json(struct fleet *fleet, struct smart *smart, bool pinned, int64_t uptime_ns);

#endif
