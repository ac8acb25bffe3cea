#include "model/failure/media.h"

#include <string.h>

const struct media_counter media_counters[] = {
	{"smart_5_raw", "reallocated sectors", true, 50},
	{"smart_187_raw", "uncorrectable errors", true, 5},
	{"smart_197_raw", "pending sectors", true, 1},
	{"smart_198_raw", "unreadable sectors", true, 1},
	{"flash_reallocated", "reallocated blocks", false, 50},
	{"flash_uncorrectable", "uncorrectable errors", false, 5},
	{"flash_pending", "pending sectors", false, 1},
	{"scsi_grown_defect_list", "grown defects", false, 50},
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
