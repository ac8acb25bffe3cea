#include <string.h>

#include "base/units.h"
#include "model/failure/input/smartctl_parts.h"

#define SCSI_LOG_ENTRIES 20

/* One that was aborted, or is still running, has neither passed nor failed. */
struct test {
	bool passed, failed, extended;
	double hours;
};

/* smartctl's `passed` is true for a test that is running, and absent after a fatal error. */
static struct test ata_test(json_object *row)
{
	double status = floor(smartctl_count_at(row, "/status/value") / 16),
	       type = smartctl_count_at(row, "/type/value");
	const char *words = json_text_at(row, "/status/string");
	json_object *passed = json_at(row, "/status/passed");
	struct test test = {status == 0, status >= 3 && status <= 8, fmod(type, 128) == 2,
			    smartctl_count_at(row, "/lifetime_hours")};

	if (isnan(status)) {
		test.passed = json_object_get_boolean(passed) && !strstr(words, "in progress");
		test.failed = passed ? !json_object_get_boolean(passed) : !!strstr(words, "Fatal");
	}
	if (isnan(type))
		test.extended = strstr(json_text_at(row, "/type/string"), "Extended");
	return test;
}

static struct test nvme_test(json_object *row)
{
	double result = smartctl_count_at(row, "/self_test_result/value");

	return (struct test){result == 0, result >= 5 && result <= 7,
			     smartctl_count_at(row, "/self_test_code/value") == 2,
			     smartctl_count_at(row, "/power_on_hours")};
}

/* An extended test runs in the background (2) or the foreground (6). */
static struct test scsi_test(json_object *row)
{
	double result = smartctl_count_at(row, "/result/value"),
	       code = smartctl_count_at(row, "/code/value");

	return (struct test){result == 0, result >= 3 && result <= 7, code == 2 || code == 6,
			     smartctl_count_at(row, "/power_on_time/hours")};
}

/*
 * Tests come newest first. Returns true at the one that decides: a failure, or an extended test
 * that passed. A short one reads too little of the drive to clear a failure.
 */
static bool take(struct reading *reading, struct test test, double hours_now)
{
	if (test.passed || test.failed)
		reading_set(reading, "self_test_passed", test.passed);
	if (!test.passed || !test.extended)
		return test.failed;
	reading_set(reading, "extended_test_passed", 1);
	/* ATA and SCSI logs keep 16 bits of the hours, so an old drive's test may be later. */
	if (test.hours <= hours_now)
		reading_set(reading, "extended_test_hours", test.hours);
	return true;
}

void smartctl_read_self_tests(struct reading *reading, json_object *root)
{
	static const struct {
		const char *pointer;
		struct test (*read)(json_object *row);
	} logs[] = {
		{"/ata_smart_self_test_log/extended/table", ata_test},
		{"/ata_smart_self_test_log/standard/table", ata_test},
		{"/nvme_self_test_log/table", nvme_test},
	};
	double hours = smartctl_count_at(root, "/power_on_time/hours");
	char pointer[32];

	for (size_t log = 0; log < COUNT_OF(logs); log++) {
		json_object *table = json_at(root, logs[log].pointer);

		for (size_t i = 0; i < json_length(table); i++)
			if (take(reading, logs[log].read(json_object_array_get_idx(table, i)),
				 hours))
				return;
	}
	for (int i = 0; i < SCSI_LOG_ENTRIES; i++) {
		snprintf(pointer, sizeof(pointer), "/scsi_self_test_%d", i);
		if (take(reading, scsi_test(json_at(root, pointer)), hours))
			return;
	}
	/* An ATA drive gives its last result outside the log too. */
	if (ata_test(json_at(root, "/ata_smart_data/self_test")).failed)
		reading_set(reading, "self_test_passed", 0);
}
