/* The agent's status in Prometheus's text format. docs/monitoring.md lists the metrics. */
#ifndef AGENT_SERVE_EXPOSITION_H
#define AGENT_SERVE_EXPOSITION_H

#include "base/json.h"

/* `status` must have STATUS_FIGURES. The text is to be freed; NULL if out of memory. */
char *exposition_of(json_object *status);

#endif
