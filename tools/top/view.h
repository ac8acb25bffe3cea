/* What `top` shows: the agent's latest status, and what follows from the ones before. */
#ifndef TOOLS_TOP_VIEW_H
#define TOOLS_TOP_VIEW_H

#include "base/json.h"
#include "model/trace/io.h"

#define VIEW_SECONDS 64

/* Since the status before; NaN if there was none. The times are also NaN if there was no I/O. */
struct view_figures {
	double iops, bytes_per_s;
	double mean_ns, p50_ns, p99_ns; /* in the driver and the device */
	double wait_ns;			/* the mean, before the driver */
};

struct view_disk {
	json_object *status;
	struct view_figures data; /* reads and writes together */
	struct view_figures by_op[IO_DISCARD + 1];
	bool has_done[IO_DISCARD + 1];	  /* since the agent started */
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
