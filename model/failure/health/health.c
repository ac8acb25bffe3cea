#include "model/failure/health/health.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/date.h"
#include "model/failure/health/trend.h"
#include "model/failure/media.h"

#define NVME_TEMPERATURE_BIT 0x02
#define WORN_PERCENT 90
#define SPARE_FALL_PERCENT 5
#define WEAR_NOTICE_DAYS 90
#define WEAR_STEPS_FOR_A_TREND 2 /* it is reported in whole percent */

static const char *const nvme_warnings[] = {
	"its spare capacity is below the threshold",
	"its temperature is out of range; check the cooling",
	"its reliability is degraded",
	"its media has become read-only",
	"its power-loss protection has failed",
	"its persistent memory region is unreliable",
};

const char *health_name(enum health_level level)
{
	static const char *const names[] = {"unknown", "ok", "warning", "failing"};

	return names[level];
}

void health_add(struct health *health, enum health_level level, const char *format, ...)
{
	size_t at = 0;
	va_list args;

	for (enum health_level graver = level; graver <= HEALTH_FAILING; graver++)
		at += health->by_level[graver];
	if (level > health->level)
		health->level = level;
	if (at >= HEALTH_MAX_REASONS)
		return;
	health->count += health->count < HEALTH_MAX_REASONS;
	health->by_level[level]++;
	memmove(health->reasons + at + 1, health->reasons + at,
		(health->count - at - 1) * sizeof(health->reasons[0]));
	va_start(args, format);
	vsnprintf(health->reasons[at], sizeof(health->reasons[at]), format, args);
	va_end(args);
}

static void check_self_assessment(struct health *health, const struct reading *now)
{
	double warnings = reading_get(now, "critical_warning"),
	       attribute = reading_get(now, "failing_attribute");
	double spare = reading_get(now, "available_spare"),
	       least = reading_get(now, "available_spare_threshold");
	unsigned bits = warnings > 0 && warnings < 256 ? (unsigned)warnings : 0;
	bool hot = reading_get(now, "temperature_alarm") > 0;

	for (unsigned bit = 0; bit < 8; bit++)
		if (bits >> bit & 1)
			health_add(
				health,
				1U << bit == NVME_TEMPERATURE_BIT || bit >= COUNT_OF(nvme_warnings)
					? HEALTH_WARNING
					: HEALTH_FAILING,
				"the drive warns that %s",
				bit < COUNT_OF(nvme_warnings) ? nvme_warnings[bit]
							      : "something unspecified is wrong");
	if (attribute > 0)
		health_add(health, HEALTH_FAILING,
			   "attribute %.0f is past the maker's failure threshold", attribute);
	if (hot)
		health_add(health, HEALTH_WARNING,
			   "the drive is past its temperature limit; check the cooling");
	/* smartctl fails an NVMe drive for any warning bit, heat included. */
	if (reading_get(now, "smart_status_passed") == 0 && !bits && (!hot || attribute > 0))
		health_add(health, HEALTH_FAILING,
			   "the drive fails its own health check; replace it");
	if (reading_get(now, "self_test_passed") == 0)
		health_add(health, HEALTH_WARNING, "its latest self-test failed");
	if (!(bits & 1) && spare < 100 && spare < fmin(2 * least, least + 10))
		health_add(health, HEALTH_WARNING,
			   "spare capacity is down to %.0f%%, near the threshold of %.0f%%", spare,
			   least);
}

/* Returns whether the drive reports this counter. */
static bool check_media_counter(struct health *health, const struct media_counter *counter,
				const struct reading *readings, size_t count)
{
	struct trend trend = trend_of(readings, count, counter->name, 1);

	if (isnan(trend.now) || !media_counter_applies(counter, readings[count - 1].kind))
		return false;
	if (trend.then < trend.now)
		health_add(health, HEALTH_WARNING, "%s %s", counter->label, trend_text(trend).text);
	else if (trend.now > 0 && trend.watched >= TREND_RECENT_DAYS)
		health_add(health, HEALTH_OK, "%s: %.0f, and no more in %.0f days", counter->label,
			   trend.now, trend.watched);
	else if (trend.now > 0)
		health_add(health, trend.now >= counter->warning_count ? HEALTH_WARNING : HEALTH_OK,
			   "%s: %.0f; not known whether that is growing", counter->label,
			   trend.now);
	return true;
}

static void check_spare(struct health *health, const struct reading *readings, size_t count)
{
	struct trend trend = trend_of(readings, count, "available_spare", -1);

	if (trend.then > trend.now)
		health_add(health,
			   trend.then - trend.now >= SPARE_FALL_PERCENT ? HEALTH_WARNING
									: HEALTH_OK,
			   "percent of spare capacity %s", trend_text(trend).text);
}

static void check_wear(struct health *health, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	double used = reading_get(now, "percentage_used"), a_day = NAN;

	for (size_t i = count - 1; i-- > 0 && isnan(a_day);) {
		double gained = used - reading_get(&readings[i], "percentage_used"),
		       days = reading_days_between(&readings[i], now);

		if (gained >= WEAR_STEPS_FOR_A_TREND && days >= 1)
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

void health_carry_forward(struct reading *now, const struct reading *before)
{
	if (reading_get(before, "self_test_passed") == 0 &&
	    isnan(reading_get(now, "self_test_passed")))
		reading_set(now, "self_test_passed", 0);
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

const char *health_sources(size_t count)
{
	return count > 1 ? "the drive's own report and its history"
			 : "one report from the drive, with no history";
}

void health_assess(struct health *health, const struct reading *readings, size_t count)
{
	bool has_counters = false;

	*health = (struct health){.basis = "no data"};
	if (count == 0)
		return;
	const struct reading *now = &readings[count - 1];
	bool has_verdict = !isnan(reading_get(now, "smart_status_passed")) ||
			   !isnan(reading_get(now, "critical_warning"));
	check_self_assessment(health, now);
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		has_counters |= check_media_counter(health, counter, readings, count);
	check_spare(health, readings, count);
	check_wear(health, readings, count);
	if (!has_verdict && !has_counters && health->level == HEALTH_UNKNOWN)
		return;
	snprintf(health->basis, sizeof(health->basis), "%s; no failure model covers it",
		 health_sources(count));
	if (health->level == HEALTH_UNKNOWN)
		health_add(health, HEALTH_OK, "%s",
			   has_verdict ? "it passes its own health check, and reports no bad media"
				       : "it reports no bad media");
}
