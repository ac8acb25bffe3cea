/* How one of a drive's values has moved lately, in words that a person can act on. */
#ifndef MODEL_FAILURE_HEALTH_TREND_H
#define MODEL_FAILURE_HEALTH_TREND_H

#include "model/failure/reading.h"

#define TREND_RECENT_DAYS 30 /* a count of past errors that is unchanged this long is old */

struct trend {
	/* The best value of the recent days, and the latest. Both are NaN if it is not reported. */
	double then, now;
	double days, watched; /* since then, and since the oldest reading that was looked at */
	int64_t change_s;     /* the first change point after `then`, or 0 */
};

/* `readings` are of one drive, oldest first. `sign` is 1 if more is worse, or -1. */
struct trend trend_of(const struct reading *readings, size_t count, const char *name, int sign);

/* Such as "0 to 48 in 3 days; change point on 2026-03-12". */
struct trend_text {
	char text[120];
};

struct trend_text trend_text(struct trend trend);

static inline double reading_days_between(const struct reading *then, const struct reading *now)
{
	return (double)(now->time_s - then->time_s) / SECONDS_A_DAY;
}

#endif
