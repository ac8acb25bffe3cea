/* A heat map of I/Os: when each began, and how long it took. Its size does not grow with them. */
#ifndef TOOLS_REPORT_HEAT_H
#define TOOLS_REPORT_HEAT_H

#include "tools/report/plot.h"

#define HEAT_COLUMNS 240
#define HEAT_ROWS 40

/* Zero it to start. */
struct heat {
	uint32_t begun[HEAT_ROWS][HEAT_COLUMNS], most;
	int32_t lasting[HEAT_ROWS][HEAT_COLUMNS + 1]; /* the change from the column before */
	bool failed[HEAT_ROWS][HEAT_COLUMNS];
};

size_t heat_column(const struct plot *plot, double time);

/* `start` is on the plot's x axis, which is in nanoseconds. */
void heat_add(struct heat *heat, const struct plot *plot, double start, double time_ns,
	      bool failed);

/* An I/O that lasts for several columns is a line from its start to its end. */
void heat_draw(const struct heat *heat, const struct plot *plot, const char *colour);

#endif
