/* The commands' side of the agent's socket. */
#ifndef AGENT_SERVE_CONTROL_CLIENT_H
#define AGENT_SERVE_CONTROL_CLIENT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* The reply, as a stream. With `time_limit`, a read gives up after a few seconds. */
FILE *control_request(const char *run_dir, const char *request, bool time_limit, struct error *err);

#endif
