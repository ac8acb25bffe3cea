/* Runs the operator's program for each event: one at a time, in order, as the agent's own user. */
#ifndef AGENT_SERVE_HOOK_H
#define AGENT_SERVE_HOOK_H

#include "agent/core/events.h"
#include "agent/core/worker.h"

/* Up to this many at once, and then one for each gap. Events wait their turn; none is dropped. */
#define HOOK_BURST 10
#define HOOK_GAP_NS (2 * NS_PER_S)

#define HOOK_MOST_UNREAPED 64

struct hook {
	struct worker worker;
	const char *program; /* an absolute path */
	int64_t time_limit_ns;
	struct events *events;
	int log_fd; /* for what the program prints */
	uint64_t cursor;
	int64_t paid_until_ns;
	pid_t unreaped[HOOK_MOST_UNREAPED]; /* killed, but perhaps stuck on a disk; 0 if free */
};

/* Stop it through its worker, which first spends a few seconds on any events that are left. */
int hook_start(struct hook *hook, const char *program, int64_t time_limit_ns, struct events *events,
	       int log_fd, struct error *err);

#endif
