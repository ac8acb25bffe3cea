/* Bad news stands until there is good news. A report that is silent on a matter is neither. */
#include <math.h>

#include "model/failure/health/checks.h"
#include "model/failure/media.h"

static bool has(const struct reading *reading, const char *name)
{
	return !isnan(reading_get(reading, name));
}

static bool gives_verdict(const struct reading *reading)
{
	return has(reading, "smart_status_passed") || has(reading, "critical_warning");
}

static bool gives_attributes(const struct reading *reading)
{
	return media_is_counted(reading) || has(reading, "smart_9_raw") ||
	       has(reading, "percentage_used");
}

/*
 * A log drops its oldest entries first. So an extended test that passed, with no failure above it,
 * is later than any failure that an earlier report showed.
 */
static bool gives_self_test(const struct reading *reading)
{
	return reading_get(reading, "self_test_passed") == 0 ||
	       has(reading, "extended_test_passed");
}

static void copy(struct reading *now, const struct reading *before, const char *const *names)
{
	for (; *names; names++)
		if (!has(now, *names))
			reading_set(now, *names, reading_get(before, *names));
}

/* A failed verdict comes with its causes, which say whether it is a ticket or a page. */
static void copy_verdict(struct reading *now, const struct reading *before)
{
	if (!gives_verdict(now) && reading_get(before, "smart_status_passed") == 0)
		copy(now, before,
		     (const char *const[]){"smart_status_passed", "critical_warning", "scsi_asc",
					   "scsi_ascq", "temperature_alarm", "wear_alarm", NULL});
}

static void copy_self_test(struct reading *now, const struct reading *before)
{
	if (!gives_self_test(now) && reading_get(before, "self_test_passed") == 0)
		reading_set(now, "self_test_passed", 0);
}

static void copy_attributes(struct reading *now, const struct reading *before)
{
	if (gives_attributes(now))
		return;
	copy(now, before,
	     (const char *const[]){"failing_attribute", "old_age_attribute", "wear_alarm",
				   "available_spare", "available_spare_threshold",
				   "percentage_used", "wear_attribute", NULL});
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (reading_get(before, counter->name) > 0)
			reading_set(now, counter->name, reading_get(before, counter->name));
}

void health_carry_forward(struct reading *now, const struct reading *before)
{
	copy_verdict(now, before);
	copy_attributes(now, before);
	copy_self_test(now, before);
	health_mark_counters(now, before);
}

/* The last reading that speaks of a matter, or else the first. */
static const struct reading *last_that(bool (*gives)(const struct reading *),
				       const struct reading *readings, size_t count)
{
	while (count > 1 && !gives(&readings[count - 1]))
		count--;
	return &readings[count - 1];
}

size_t health_recall(struct reading *known, const struct reading *readings, size_t count)
{
	const struct reading *attributes = last_that(gives_attributes, readings, count);

	*known = readings[count - 1];
	copy_verdict(known, last_that(gives_verdict, readings, count));
	copy_attributes(known, attributes);
	copy_self_test(known, last_that(gives_self_test, readings, count));
	return gives_attributes(attributes) ? (size_t)(attributes - readings) + 1 : count;
}

void health_keep_bad_news(struct health *health, const struct health *last)
{
	struct health kept = *last;

	if (health->level != HEALTH_UNKNOWN || last->level < HEALTH_WARNING)
		return;
	/* The last reasons say why the poll before gave nothing, if it did not. */
	kept.count = 0;
	for (enum health_level level = HEALTH_OK; level <= HEALTH_FAILING; level++)
		kept.count += kept.by_level[level];
	kept.count = kept.count < HEALTH_MAX_REASONS ? kept.count : HEALTH_MAX_REASONS;
	kept.by_level[HEALTH_UNKNOWN] = 0;
	for (size_t i = 0; i < health->count; i++)
		health_add(&kept, HEALTH_UNKNOWN, "this is from its last report: %s",
			   health->reasons[i]);
	*health = kept;
}
