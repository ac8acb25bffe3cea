/*
 * A recording gives up root once it has started. This process keeps the caller's rights for the two
 * things that need them: running the caller's command, and giving each trace its name. What it will
 * run and rename is fixed when it starts, and it reads no trace.
 */
#ifndef AGENT_RECORD_SUPERVISOR_H
#define AGENT_RECORD_SUPERVISOR_H

#include <sys/types.h>

#include "agent/record/trace_writer.h"

struct supervisor {
	pid_t pid; /* 0 if it was not started */
	int socket;
	int news; /* a pipe, for the command's status */
};

/* It forks, so call it before starting any thread. `command` may be NULL. */
int supervisor_start(struct supervisor *supervisor, char *const *command,
		     struct trace_writer **writers, size_t count, struct error *err);

int supervisor_run_command(const struct supervisor *supervisor, struct error *err);

/* True if the command has ended, with `status` as from wait, or if the supervisor has died. */
bool supervisor_is_done(const struct supervisor *supervisor, int *status);

/* After trace_writer_finish on that writer. */
int supervisor_publish(const struct supervisor *supervisor, size_t index, struct error *err);

/*
 * Removes the traces that have no name yet, and stops the command with all that it started. The
 * same happens if the recording is killed.
 */
void supervisor_stop(struct supervisor *supervisor);

#endif
