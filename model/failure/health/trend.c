#include "model/failure/health/trend.h"

#include <stdio.h>

#include "base/date.h"
#include "model/failure/series.h"

static int64_t first_change_after(const struct reading *readings, size_t count, const char *name,
				  size_t after)
{
	struct change_finder finder = {0};
	const struct reading *before = NULL;
	int32_t at;

	for (size_t i = 0; i < count; i++) {
		double value = reading_get(&readings[i], name);

		if (isnan(value))
			continue;
		if (before) {
			double days = fmax(round(reading_days_between(before, &readings[i])), 1);
			float change = log_scale((value - reading_get(before, name)) / days);

			if (change_finder_add(&finder, (int32_t)i, change, &at) &&
			    (size_t)at > after)
				return readings[at].time_s;
		}
		before = &readings[i];
	}
	return 0;
}

struct trend trend_of(const struct reading *readings, size_t count, const char *name, int sign)
{
	const struct reading *now = &readings[count - 1];
	double value = reading_get(now, name);
	struct trend trend = {value, value};
	size_t best = count - 1;

	/* Back to the first reading from before the recent days, which says how they began. */
	for (size_t i = count - 1; i-- > 0 && trend.watched < TREND_RECENT_DAYS;) {
		double then = reading_get(&readings[i], name);

		if (isnan(then))
			continue;
		trend.watched = reading_days_between(&readings[i], now);
		if (sign * then < sign * trend.then) {
			trend.then = then;
			trend.days = ceil(trend.watched);
			best = i;
		}
	}
	if (best < count - 1)
		trend.change_s = first_change_after(readings, count, name, best);
	return trend;
}

struct trend_text trend_text(struct trend trend)
{
	struct trend_text words;

	snprintf(words.text, sizeof(words.text), "%.15g to %.15g in %.0f day%s%s%s", trend.then,
		 trend.now, trend.days, trend.days == 1 ? "" : "s",
		 trend.change_s ? "; change point on " : "",
		 trend.change_s ? format_date(trend.change_s).text : "");
	return words;
}
