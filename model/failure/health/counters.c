#include <math.h>
#include <stdio.h>

#include "model/failure/health/checks.h"
#include "model/failure/health/trend.h"
#include "model/failure/media.h"

/* How long a count of one unreadable sector must last, and how long if it has flipped lately. */
#define LONE_SECTOR_DAYS 0.25
#define FLIPPING_COUNT_DAYS 7
#define LOG_HOURS 65536 /* ATA and SCSI self-test logs keep 16 bits of the hours */

/*
 * An assessment sees one reading a day, and only so many days. So each poll hands on to the next
 * when a counter last rose, fell from 1 to 0, and stood through an extended self-test.
 */
struct mark {
	char name[READING_NAME_BYTES];
};

static struct mark mark_of(const struct media_counter *counter, const char *what)
{
	struct mark mark;

	snprintf(mark.name, sizeof(mark.name), "%s_%s_at_s", counter->name, what);
	return mark;
}

static double days_since(const struct reading *now, struct mark mark)
{
	return ((double)now->time_s - reading_get(now, mark.name)) / SECONDS_A_DAY;
}

static void hand_on(struct reading *now, const struct reading *before, struct mark mark,
		    bool happened)
{
	reading_set(now, mark.name,
		    happened ? (double)now->time_s : reading_get(before, mark.name));
}

static void hand_on_if_recent(struct reading *now, const struct reading *before, struct mark mark,
			      bool happened)
{
	if (happened || days_since(before, mark) < TREND_RECENT_DAYS)
		hand_on(now, before, mark, happened);
}

static bool fell(const struct media_counter *counter, const struct reading *before,
		 const struct reading *after)
{
	return reading_get(before, counter->name) == 1 && reading_get(after, counter->name) == 0;
}

static bool extended_test_between(const struct reading *before, const struct reading *after)
{
	double hours = reading_get(after, "extended_test_hours");

	return hours != reading_get(before, "extended_test_hours") &&
	       fmod(reading_hours(after) - hours, LOG_HOURS) <=
		       reading_hours(after) - reading_hours(before);
}

void health_mark_counters(struct reading *now, const struct reading *before)
{
	for (const struct media_counter *counter = media_counters; counter->name; counter++) {
		double count = reading_get(now, counter->name),
		       was = reading_get(before, counter->name);

		if (!media_counter_applies(counter, now->kind))
			continue;
		hand_on_if_recent(now, before, mark_of(counter, "fell"),
				  fell(counter, before, now));
		if (count > 0)
			hand_on_if_recent(now, before, mark_of(counter, "rose"), count > was);
		if (counter->stands && count > 0 && count <= was)
			hand_on(now, before, mark_of(counter, "tested"),
				extended_test_between(before, now));
	}
}

/* NaN if it never has. */
static double days_since_flip(const struct media_counter *counter, const struct reading *readings,
			      size_t count)
{
	const struct reading *now = &readings[count - 1];
	double days = days_since(now, mark_of(counter, "fell"));

	for (size_t i = count - 1; i > 0 && isnan(days); i--)
		if (fell(counter, &readings[i - 1], &readings[i]))
			days = reading_days_between(&readings[i], now);
	return days;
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

/* Some firmware shows a count of 1 now and then, mostly of pending sectors, on a sound drive. */
static bool may_be_a_flip(const struct media_counter *counter, const struct reading *readings,
			  size_t count)
{
	const struct reading *now = &readings[count - 1],
			     *since = held_since(readings, count, counter->name);
	double risen = days_since(now, mark_of(counter, "rose")),
	       held = isnan(risen) ? reading_days_between(since, now) : risen,
	       flipped = days_since_flip(counter, readings, count);

	if (flipped < TREND_RECENT_DAYS)
		return fmin(held, flipped) < FLIPPING_COUNT_DAYS;
	/* A hard disk's that was there when it was first read may have been there for years. */
	return counter->stands && held < LONE_SECTOR_DAYS &&
	       (!isnan(risen) || since != readings || now->kind != DRIVE_HARD_DISK);
}

/*
 * Some drives never lower the count, but an extended self-test reads every sector. It counts even
 * after short tests have pushed it out of the drive's log.
 */
static bool read_whole_since(const struct media_counter *counter, const struct reading *readings,
			     size_t count)
{
	const struct reading *now = &readings[count - 1],
			     *since = held_since(readings, count, counter->name);

	for (const struct reading *later = since + 1; later <= now; later++)
		if (reading_get(later, "extended_test_hours") > reading_hours(since) ||
		    extended_test_between(later - 1, later))
			return true;
	return !isnan(days_since(now, mark_of(counter, "tested")));
}

static void check_counter(struct health *health, const struct media_counter *counter,
			  const struct reading *readings, size_t count)
{
	struct trend trend = trend_of(readings, count, counter->name, 1);

	if (trend.now == 1 && may_be_a_flip(counter, readings, count))
		health_add(health, HEALTH_OK, "%s: 1, which has not lasted long enough to count",
			   counter->label);
	else if (trend.then < trend.now)
		health_add(health, HEALTH_WARNING, "%s %s", counter->label, trend_text(trend).text);
	else if (days_since(&readings[count - 1], mark_of(counter, "rose")) < TREND_RECENT_DAYS)
		health_add(health, HEALTH_WARNING, "%s: %.0f, which grew in the last %d days",
			   counter->label, trend.now, TREND_RECENT_DAYS);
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
