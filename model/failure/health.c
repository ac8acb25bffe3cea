#include "model/failure/health.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "units/date.h"

#define NVME_TEMPERATURE_BIT 0x02
#define WORN_PERCENT 90
#define WEAR_NOTICE_DAYS 90
#define WEAR_STEPS_FOR_A_TREND 2 /* it is reported in whole percent */

/* `alone` is the count that earns a warning when there is no history to say whether it is old. */
static const struct counter {
	const char *name, *label;
	enum drive_kind only_for;
	double alone;
} counters[] = {
	{"smart_5_raw", "reallocated sectors", DRIVE_HARD_DISK, 50},
	{"smart_187_raw", "uncorrectable errors", DRIVE_HARD_DISK, 5},
	{"smart_197_raw", "pending sectors", DRIVE_HARD_DISK, 1},
	{"smart_198_raw", "unreadable sectors", DRIVE_HARD_DISK, 1},
	{"flash_reallocated", "reallocated blocks", DRIVE_UNKNOWN, 50},
	{"flash_uncorrectable", "uncorrectable errors", DRIVE_UNKNOWN, 5},
	{"flash_pending", "pending sectors", DRIVE_UNKNOWN, 1},
	{"scsi_grown_defect_list", "grown defects", DRIVE_UNKNOWN, 50},
	{"total_uncorrected_errors", "uncorrected errors", DRIVE_UNKNOWN, 5},
	{"media_errors", "media errors", DRIVE_UNKNOWN, 1},
};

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
	size_t at = level == HEALTH_FAILING ? health->grave : health->count;
	va_list args;

	if (level > health->level)
		health->level = level;
	if (at == HEALTH_MAX_REASONS)
		return;
	health->count += health->count < HEALTH_MAX_REASONS;
	health->grave += level == HEALTH_FAILING;
	memmove(health->reasons + at + 1, health->reasons + at,
		(health->count - at - 1) * sizeof(health->reasons[0]));
	va_start(args, format);
	vsnprintf(health->reasons[at], sizeof(health->reasons[at]), format, args);
	va_end(args);
}

static void judge_own_word(struct health *health, const struct reading *now)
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

static double days_between(const struct reading *then, const struct reading *now)
{
	return (double)(now->time_s - then->time_s) / SECONDS_A_DAY;
}

/* Returns whether the drive reports this counter. */
static bool judge_counter(struct health *health, const struct counter *counter,
			  const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1], *low_at = now, *oldest = now;
	double value = reading_get(now, counter->name), low = value;

	if (isnan(value) || (counter->only_for && counter->only_for != now->kind))
		return false;
	/* Back to the first reading from before the recent days, which says how they began. */
	for (size_t i = count - 1; i-- > 0 && days_between(oldest, now) < HEALTH_RECENT_DAYS;) {
		double then = reading_get(&readings[i], counter->name);

		if (isnan(then))
			continue;
		oldest = &readings[i];
		if (then < low) {
			low = then;
			low_at = oldest;
		}
	}
	double days = ceil(days_between(low_at, now)), watched = days_between(oldest, now);
	if (low < value)
		health_add(health, HEALTH_WARNING, "%s %.0f to %.0f in %.0f day%s", counter->label,
			   low, value, days, days == 1 ? "" : "s");
	else if (value > 0 && watched >= HEALTH_RECENT_DAYS)
		health_add(health, HEALTH_OK, "%s: %.0f, and no more in %.0f days", counter->label,
			   value, watched);
	else if (value > 0)
		health_add(health, value >= counter->alone ? HEALTH_WARNING : HEALTH_OK,
			   "%s: %.0f; not known whether that is growing", counter->label, value);
	return true;
}

static void judge_wear(struct health *health, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	double used = reading_get(now, "percentage_used"), a_day = NAN;

	for (size_t i = count - 1; i-- > 0 && isnan(a_day);) {
		double gained = used - reading_get(&readings[i], "percentage_used"),
		       days = days_between(&readings[i], now);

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

void health_judge(struct health *health, const struct reading *readings, size_t count)
{
	bool has_counters = false;

	*health = (struct health){.basis = "no data"};
	if (count == 0)
		return;
	const struct reading *now = &readings[count - 1];
	bool has_verdict = !isnan(reading_get(now, "smart_status_passed")) ||
			   !isnan(reading_get(now, "critical_warning"));
	judge_own_word(health, now);
	for (size_t i = 0; i < COUNT_OF(counters); i++)
		has_counters |= judge_counter(health, &counters[i], readings, count);
	judge_wear(health, readings, count);
	if (!has_verdict && !has_counters && health->level == HEALTH_UNKNOWN)
		return;
	health->basis = count > 1 ? "the drive's own report and its history; no model"
				  : "one report from the drive; no history or model";
	if (health->count == 0)
		health_add(health, HEALTH_OK, "%s",
			   has_verdict ? "it passes its own health check, and reports no bad media"
				       : "it reports no bad media");
}
