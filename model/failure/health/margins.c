#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "model/failure/health/checks.h"
#include "model/failure/health/trend.h"

#define WORN_PERCENT 90
#define SPARE_FALL_PERCENT 5
#define WEAR_NOTICE_DAYS 90
#define WEAR_STEPS_FOR_A_TREND 2 /* it is reported in whole percent */
#define BEST_NORMALISED 200	 /* a drive shows 252 or 253 until it has measured something */

static void check_spare(struct health *health, const struct reading *readings, size_t count)
{
	struct trend trend = trend_of(readings, count, "available_spare", -1);

	if (trend.then > trend.now && trend.then <= 100)
		health_add(health,
			   trend.then - trend.now >= SPARE_FALL_PERCENT ? HEALTH_WARNING
									: HEALTH_OK,
			   "percent of spare capacity %s", trend_text(trend).text);
}

/* Two of a drive's figures for wear can be far apart, and a change of figure is no trend. */
static bool same_wear_figure(const struct reading *a, const struct reading *b)
{
	return fmax(reading_get(a, "wear_attribute"), -1) ==
	       fmax(reading_get(b, "wear_attribute"), -1);
}

static void check_wear(struct health *health, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	double used = reading_get(now, "percentage_used"), a_day = NAN;

	for (size_t i = count - 1; i-- > 0 && isnan(a_day) && !isnan(used);) {
		double gained = used - reading_get(&readings[i], "percentage_used"),
		       days = reading_days_between(&readings[i], now);

		if (gained >= WEAR_STEPS_FOR_A_TREND && days >= 1 &&
		    same_wear_figure(&readings[i], now))
			a_day = gained / days;
	}
	if (used >= WORN_PERCENT)
		health_add(health, HEALTH_WARNING, "%.0f%% of its rated endurance is used", used);
	double days_left = (100 - used) / a_day;
	if (!(days_left > 0 && days_left < 36500))
		return;
	health_add(health, days_left < WEAR_NOTICE_DAYS ? HEALTH_WARNING : HEALTH_OK,
		   "at its recent rate it wears out around %s",
		   format_date(now->time_s + (int64_t)(days_left * SECONDS_A_DAY)).text);
}

/* How an attribute's normalised value behaves on a sound drive. */
struct habit {
	const char *label;
	double when_new;   /* 0 if only the drive's history can tell */
	double least_left; /* the share of its distance from the threshold that it keeps */
};

static struct habit habit_of(unsigned long id, enum drive_kind kind, double threshold)
{
	bool spins = kind == DRIVE_HARD_DISK;

	if (spins && id >= 22 && id <= 24)
		return (struct habit){" (helium)", 100, 0.85};
	/* WD's scale starts at 200. */
	if (id == 5 || (id == 179 && kind == DRIVE_SSD))
		return (struct habit){" (spare capacity)", threshold > 100 ? 200 : 100, 0.5};
	/* Error rates and timings, which swing widely. */
	if (id <= 3 || id == 7 || id == 8 || id == 195)
		return (struct habit){"", 0, 0.1};
	return (struct habit){"", 0, 0.5};
}

static void check_slide(struct health *health, const struct reading *readings, size_t count,
			unsigned long id, double threshold)
{
	struct habit habit = habit_of(id, readings[count - 1].kind, threshold);
	char name[READING_NAME_BYTES];
	double best = habit.when_new;

	snprintf(name, sizeof(name), "smart_%lu_normalized", id);
	double now = reading_get(&readings[count - 1], name);
	for (size_t i = 0; i < count; i++) {
		double then = reading_get(&readings[i], name);

		best = then > best && then <= BEST_NORMALISED ? then : best;
	}
	if (now > threshold && now - threshold <= habit.least_left * (best - threshold))
		health_add(
			health, HEALTH_WARNING,
			"attribute %lu%s has fallen from %.0f to %.0f, towards its threshold of %.0f",
			id, habit.label, best, now, threshold);
}

void health_check_margins(struct health *health, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];

	check_spare(health, readings, count);
	check_wear(health, readings, count);
	for (const struct reading_value *entry = now->values; entry < now->values + now->count;
	     entry++) {
		char *suffix;

		if (strncmp(entry->name, "smart_", 6) != 0)
			continue;
		unsigned long id = strtoul(entry->name + 6, &suffix, 10);
		if (strcmp(suffix, "_threshold") == 0)
			check_slide(health, readings, count, id, entry->value);
	}
}
