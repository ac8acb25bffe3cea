/*
 * Serves a socket on which a client sends one line, such as "status", and reads until the agent
 * closes. A client that hangs holds up no other.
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

/* Where one client's reply has got to. All but the first start at zero. */
struct control_progress {
	bool from_root; /* by the kernel's word, on a Unix socket */
	uint64_t calls;
	uint64_t cursor; /* for the answerer's own use */
	bool follow;	 /* set it to be asked again later, when there is nothing to send now */
	bool wait;	 /* the same, but only until the client's time is up */
	const int *fd; /* set it to send a descriptor, which stays the answerer's, with the piece */
};

/* Returns the next piece of the reply, to be freed, or NULL if there is none. */
typedef char *control_answer_fn(void *context, const char *request,
				struct control_progress *progress);

struct control;

struct control_service {
	control_answer_fn *answer;
	void *context;
	size_t longest_request;
	/*
	 * If not 0, a line that is unfinished after this long, is too long or is cut off is
	 * answered as far as it has come. Otherwise it gets no answer.
	 */
	int64_t unfinished_ns;
};

/* Takes over a listening socket that does not block, also when it fails. */
struct control *control_adopt(int listener, struct control_service service, struct error *err);

/*
 * The socket in the run directory, open to root and one group. The caller holds the directory's
 * lock, so any socket already there is a dead agent's.
 */
struct control *control_open(int run_dir, gid_t readers, struct control_service service,
			     struct error *err);
void control_close(struct control *control);

/* While it has any, control_serve must be called now and then even if nothing is ready. */
bool control_has_clients(const struct control *control);

/* Fill `watch`, poll it, and pass it back. */
void control_prepare(const struct control *control, struct pollfd watch[CONTROL_WATCH_COUNT]);
void control_serve(struct control *control, const struct pollfd watch[CONTROL_WATCH_COUNT],
		   int64_t now_ns);

#endif
