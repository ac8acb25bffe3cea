#include <math.h>

#include "model/failure/health/checks.h"
#include "model/failure/health/trend.h"
#include "model/failure/media.h"

/* How long a count of one unreadable sector must last, and how long if it has flipped lately. */
#define LONE_SECTOR_DAYS 0.25
#define FLIPPING_SECTOR_DAYS 7

bool health_count_flipped(const struct reading *before, const struct reading *after)
{
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (counter->stands && reading_get(before, counter->name) == 1 &&
		    reading_get(after, counter->name) == 0)
			return true;
	return false;
}

/* Days since a count last flipped, or infinity. The history has a reading a day, hence the mark. */
static double days_since_flip(const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	double flipped_s = reading_get(now, "count_flipped_at_s");

	for (size_t i = count - 1; i > 0 && isnan(flipped_s); i--)
		if (health_count_flipped(&readings[i - 1], &readings[i]))
			flipped_s = (double)readings[i].time_s;
	return isnan(flipped_s) ? INFINITY : ((double)now->time_s - flipped_s) / SECONDS_A_DAY;
}

/* The first of the readings since which the count has been no lower than it is. */
static const struct reading *held_since(const struct reading *readings, size_t count,
					const char *name)
{
	const struct reading *since = &readings[count - 1];
	double now = reading_get(since, name);

	for (size_t i = count - 1; i-- > 0 && !(reading_get(&readings[i], name) < now);)
		if (!isnan(reading_get(&readings[i], name)))
			since = &readings[i];
	return since;
}

/* Some firmware shows one pending sector now and then, for minutes, on a sound drive. */
static bool may_be_a_flip(const struct media_counter *counter, const struct reading *readings,
			  size_t count)
{
	const struct reading *now = &readings[count - 1],
			     *since = held_since(readings, count, counter->name);
	double held = reading_days_between(since, now), flipped = days_since_flip(readings, count);

	if (flipped < TREND_RECENT_DAYS)
		return fmin(held, flipped) < FLIPPING_SECTOR_DAYS;
	/* A hard disk's that was there when it was first read may have been there for years. */
	return held < LONE_SECTOR_DAYS && (since != readings || now->kind != DRIVE_HARD_DISK);
}

/* Some drives never lower the count, but an extended self-test reads every sector. */
static bool read_whole_since(const struct media_counter *counter, const struct reading *readings,
			     size_t count)
{
	return reading_get(&readings[count - 1], "extended_test_hours") >
	       reading_hours(held_since(readings, count, counter->name));
}

static void check_counter(struct health *health, const struct media_counter *counter,
			  const struct reading *readings, size_t count)
{
	struct trend trend = trend_of(readings, count, counter->name, 1);

	if (counter->stands && trend.now == 1 && may_be_a_flip(counter, readings, count))
		health_add(health, HEALTH_OK, "%s: 1, which has not lasted long enough to count",
			   counter->label);
	else if (trend.then < trend.now)
		health_add(health, HEALTH_WARNING, "%s %s", counter->label, trend_text(trend).text);
	else if (counter->stands && read_whole_since(counter, readings, count))
		health_add(health, HEALTH_OK,
			   "%s: %.0f, but an extended self-test has passed since", counter->label,
			   trend.now);
	else if (counter->stands)
		health_add(health, HEALTH_WARNING, "%s: %.0f, which the drive has not cleared",
			   counter->label, trend.now);
	else if (trend.watched >= TREND_RECENT_DAYS)
		health_add(health, HEALTH_OK, "%s: %.0f, and no more in %.0f days", counter->label,
			   trend.now, trend.watched);
	else
		health_add(health, trend.now >= counter->warning_count ? HEALTH_WARNING : HEALTH_OK,
			   "%s: %.0f; not known whether that is growing", counter->label,
			   trend.now);
}

void health_check_counters(struct health *health, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];

	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (media_counter_applies(counter, now->kind) &&
		    reading_get(now, counter->name) > 0)
			check_counter(health, counter, readings, count);
}
