/* A plot's scale, and the round values that are marked on it. */
#ifndef TOOLS_REPORT_AXIS_H
#define TOOLS_REPORT_AXIS_H

#include <stddef.h>

#include "base/units.h"

/* In 2001. No host has been up for so long, so a later time can only count from 1970. */
#define UNIX_TIME_FROM_NS INT64_C(1000000000000000000)

enum axis_kind {
	AXIS_NUMBER,
	AXIS_NS,      /* a duration */
	AXIS_LOG_NS,  /* the same, on a log scale */
	AXIS_ELAPSED, /* nanoseconds since a trace began */
	AXIS_CLOCK,   /* nanoseconds since 1970, shown in local time */
	AXIS_DAY,     /* since 1970 */
	AXIS_UNMARKED
};

struct axis {
	enum axis_kind kind;
	double low, high;
};

/* How far along it a value is, kept from 0 to 1. */
double axis_share(struct axis axis, double value);

#define MOST_TICKS 20

struct ticks {
	size_t count;
	double values[MOST_TICKS];
	struct quantity texts[MOST_TICKS];
};

/* They divide it into no more than about `most` parts. */
struct ticks axis_ticks(struct axis axis, double most);

/* A moment, in local time and in the format of strftime. */
struct quantity clock_text(int64_t wall_ns, const char *format);

#endif
