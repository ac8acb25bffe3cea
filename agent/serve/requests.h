/*
 * What the agent answers on its socket: "status", "top", "stalls", "events", "events new",
 * "events once", "events stored" and "counters"; and those of agent/serve/orders.h.
 */
#ifndef AGENT_SERVE_REQUESTS_H
#define AGENT_SERVE_REQUESTS_H

#include "agent/serve/control.h"
#include "agent/serve/status.h"

/* A control_answer_fn, whose context is a struct status_sources. */
char *requests_answer(void *context, const char *request, struct control_progress *progress);

#endif
