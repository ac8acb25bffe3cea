/* What `top` shows: the agent's latest status, and what follows from the ones before. */
#ifndef TOOLS_TOP_VIEW_H
#define TOOLS_TOP_VIEW_H

#include "base/json.h"

#define VIEW_SECONDS 64

struct view_disk {
	json_object *status;
	double iops, p50_ns,
		p99_ns; /* since the status before; NaN if there was no I/O, or no such status */
	double past_p99_ns[VIEW_SECONDS]; /* newest first */
};

/* Zero it to start. */
struct view {
	json_object *status;
	size_t count;
	struct view_disk *disks; /* by name */
};

/* Takes over the status. Returns -1 if out of memory. */
int view_update(struct view *view, json_object *status, double seconds_since_last);
void view_free(struct view *view);

#endif
