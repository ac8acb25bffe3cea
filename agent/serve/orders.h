/*
 * The requests that name disks. Each is a line of JSON, with `order` and an array of `disks`:
 *
 *	check	gives those `disks`, or all, as the status has them in `devices` and `vanished`
 *	pause	with `duration_s` and `reason`; no disks means the host. It gives the new `pauses`
 *	resume	no disks means every pause. It gives the `pauses` that it ended
 *	accept	with `keep_peers`. It gives the disks' names as `accepted`
 *
 * The answer is a line of JSON, which has only `error` if the order was refused. All but the first
 * are for root alone, and a second line follows once the change has been stored, or has an `error`.
 */
#ifndef AGENT_SERVE_ORDERS_H
#define AGENT_SERVE_ORDERS_H

#include "agent/serve/control.h"
#include "agent/serve/status.h"

/* As a control_answer_fn, on the main thread. */
char *orders_answer(const struct status_sources *sources, const char *request,
		    struct control_progress *progress);

#endif
