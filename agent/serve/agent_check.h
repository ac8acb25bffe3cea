/*
 * Answers HAProxy's agent checks: a line that names a disk, and then its weight. It has a thread of
 * its own, so that nobody on the network can hold up anything else.
 */
#ifndef AGENT_SERVE_AGENT_CHECK_H
#define AGENT_SERVE_AGENT_CHECK_H

#include "agent/serve/control.h"
#include "agent/serve/status.h"
#include "agent/serve/tcp.h"

/* Zero it to start. */
struct agent_check {
	struct worker worker;
	struct control *control; /* NULL if there is no server */
};

/* The first may need root, and the second must not have it. Stopping is safe after either fails. */
int agent_check_listen(struct agent_check *server, const struct tcp_address *address,
		       struct status_sources *sources, struct error *err);
int agent_check_start(struct agent_check *server, struct error *err);
void agent_check_stop(struct agent_check *server);

#endif
