/* A trace over time: its stalls, each op's latencies, and each process's load, on one axis. */
#ifndef TOOLS_REPORT_TIMELINE_H
#define TOOLS_REPORT_TIMELINE_H

#include "base/json.h"
#include "model/trace/trace.h"
#include "tools/report/plot.h"

struct timeline {
	struct trace trace;
	bool wall;	     /* the axis is the time of day, and not the time since the first I/O */
	int64_t offset_ns;   /* from the trace's clock to the axis */
	struct axis x;	     /* the part that is drawn */
	json_object *stalls; /* in the order of time, with `start_s` on the axis */
};

/* The whole of a trace, with no stalls yet. */
struct timeline timeline_of(struct trace trace);

/* When an I/O was submitted, on the axis. */
static inline double timeline_start(const struct timeline *timeline, const struct io *io)
{
	return (double)(io->issue_ns + timeline->offset_ns) - 1000.0 * io->wait_us;
}

int timeline_draw(FILE *page, const struct timeline *timeline, struct error *err);

/*
 * The share of each of so many columns in which I/O went unrecorded, because events were lost or
 * only a sample was kept. Returns the share of the whole.
 */
double timeline_missing(const struct timeline *timeline, double *shares, size_t columns);

/* For its lanes. This begins one with the stalls shaded. */
void timeline_lane_begin(struct plot *plot, const struct timeline *timeline, const char *title);
const char *op_colour(enum io_op op);
const char *op_noun(enum io_op op); /* "reads" */

/* "backup.service (tar)" */
struct owner_label {
	char text[sizeof(struct owner_unit) + OWNER_NAME_BYTES + 4];
};

struct owner_label timeline_who(const struct timeline *timeline, const struct io *io);

/* The lanes for load, from load.c. */
int timeline_draw_load(FILE *page, const struct timeline *timeline, struct error *err);

#endif
