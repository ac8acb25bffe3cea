/* What can be asked on the agent's socket: "status", "events", "events new" and "events once". */
#ifndef AGENT_REQUESTS_H
#define AGENT_REQUESTS_H

#include "agent/control.h"
#include "agent/smart/smart.h"

struct requests {
	struct fleet *fleet;
	struct smart *smart;
	bool pinned;
	int64_t started_ns;
};

/* A control_answer_fn, whose context is a struct requests. */
char *requests_answer(void *context, const char *request, struct control_progress *progress);

#endif
