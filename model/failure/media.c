#include "model/failure/media.h"

#include <math.h>
#include <string.h>

const struct media_counter media_counters[] = {
	{"smart_5_raw", "reallocated sectors", true, 50},
	{"smart_187_raw", "uncorrectable errors", true, 5},
	{"smart_197_raw", "pending sectors", true, 1, true},
	{"smart_198_raw", "unreadable sectors", true, 1, true},
	{"flash_reallocated", "reallocated blocks", false, 50},
	{"flash_uncorrectable", "uncorrectable errors", false, 5},
	{"flash_pending", "pending sectors", false, 2, true},
	{"scsi_grown_defect_list", "grown defects", false, 50},
	{"pending_defects", "pending defects", false, 1, true},
	{"total_uncorrected_errors", "uncorrected errors", false, 5},
	{"media_errors", "media errors", false, 1},
	{0},
};

const struct media_counter *media_counter_named(const char *name, enum drive_kind kind)
{
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (strcmp(counter->name, name) == 0 && media_counter_applies(counter, kind))
			return counter;
	return NULL;
}

bool media_is_counted(const struct reading *reading)
{
	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (media_counter_applies(counter, reading->kind) &&
		    !isnan(reading_get(reading, counter->name)))
			return true;
	return false;
}
