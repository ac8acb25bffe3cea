/*
 * The socket in the run directory, open to root and one group. A client sends one line, such as
 * "status", and reads JSON until the agent closes. A client that hangs holds up no other.
 */
#ifndef AGENT_SERVE_CONTROL_H
#define AGENT_SERVE_CONTROL_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define CONTROL_MAX_CLIENTS 64
#define CONTROL_WATCH_COUNT (1 + CONTROL_MAX_CLIENTS)

/* Where one client's reply has got to. It starts at zero. */
struct control_progress {
	uint64_t calls;
	uint64_t cursor; /* for the answerer's own use */
	bool follow;	 /* set it to be asked again later, when there is nothing to send now */
	const int *fd; /* set it to send a descriptor, which stays the answerer's, with the piece */
};

/* Returns the next piece of the reply, to be freed, or NULL if there is none. */
typedef char *control_answer_fn(void *context, const char *request,
				struct control_progress *progress);

struct control;

/* The caller holds the run directory's lock, so any socket already there is a dead agent's. */
struct control *control_open(int run_dir, gid_t readers, control_answer_fn *answer, void *context,
			     struct error *err);
void control_close(struct control *control);

/* Fill `watch`, poll it, and pass it back. */
void control_prepare(const struct control *control, struct pollfd watch[CONTROL_WATCH_COUNT]);
void control_serve(struct control *control, const struct pollfd watch[CONTROL_WATCH_COUNT],
		   int64_t now_ns);

#endif
