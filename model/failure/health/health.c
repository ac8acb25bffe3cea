#include "model/failure/health/health.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/failure/health/checks.h"
#include "model/failure/media.h"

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

const char *health_sources(size_t count)
{
	return count > 1 ? "the drive's own report and its history"
			 : "one report from the drive, with no history";
}

void health_assess(struct health *health, const struct reading *readings, size_t count)
{
	struct reading known;

	*health = (struct health){.basis = "no data"};
	if (count == 0)
		return;
	size_t with_attributes = health_recall(&known, readings, count);
	bool has_verdict = !isnan(reading_get(&known, "smart_status_passed")) ||
			   !isnan(reading_get(&known, "critical_warning"));
	bool has_counters = media_is_counted(&readings[count - 1]);
	health_check_verdict(health, &known);
	health_check_counters(health, readings, with_attributes);
	health_check_margins(health, readings, with_attributes);
	if (!has_verdict && !has_counters && health->level == HEALTH_UNKNOWN)
		return;
	snprintf(health->basis, sizeof(health->basis), "%s; no failure model covers it",
		 health_sources(count));
	if (health->level == HEALTH_UNKNOWN)
		health_add(health, HEALTH_OK, "%s",
			   !has_counters
				   ? "it passes its own health check, and has no count of bad media"
			   : has_verdict
				   ? "it passes its own health check, and reports no bad media"
				   : "it reports no bad media");
}
