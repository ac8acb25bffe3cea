#include <math.h>

#include "base/units.h"
#include "model/failure/input/backblaze.h"
#include "tests/support/support.h"

TestSuite(attrlog, .init = enter_scratch, .fini = leave_scratch);

#define ATA "attrlog.ST2000NM0033-Z1X4.ata.csv"

static struct reading readings[8];
static size_t count;
static struct error err;

static int keep(void *context, const struct reading *reading, struct error *unused)
{
	cr_assert_lt(count, COUNT_OF(readings));
	readings[count++] = *reading;
	return 0;
}

static int read_log(const char *name, const char *text)
{
	count = 0;
	if (text)
		write_text(name, text);
	return attrlog_read(name, keep, NULL, &err);
}

Test(attrlog, an_nvme_log_gives_every_value_and_its_namespace_is_no_serial_number)
{
	static const char *const names[] = {"attrlog.Acme_N1-S64A9.nvme.csv",
					    "attrlog.Acme_N1-S64A9-n12.nvme.csv"};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_ok(read_log(
			names[i],
			"2026-02-03 04:05:06;\tcritical-warning;4;\ttemperature;-273;\tavailable-spare;71;"
			"\tpercentage-used;13;\tdata-units-read;18446744073709551615;\tmedia-errors;6;\n"));
		cr_assert(readings->kind == DRIVE_NVME && readings->count == 4);
		cr_assert_str_eq(readings->serial, "S64A9");
		cr_assert_str_eq(readings->model, "Acme_N1");
		cr_assert_eq(reading_get(readings, "critical_warning"), 4);
		cr_assert_eq(reading_get(readings, "available_spare"), 71);
		cr_assert_eq(reading_get(readings, "percentage_used"), 13);
		cr_assert_eq(reading_get(readings, "media_errors"), 6);
	}
	assert_ok(read_log(names[0], "2026-02-03 04:05:06;\tmedia-errors;18446744073709551616;\n"));
	cr_assert(readings->count == 1 && reading_get(readings, "media_errors_overflow") == 1);
	assert_fails(read_log(names[0], "2026-02-03 04:05:06;\tmedia-errors;1") < 0, "cut short");
}

Test(attrlog, a_scsi_log_gives_the_sum_of_its_uncorrected_errors)
{
	assert_ok(
		read_log("attrlog.SEAGATE-ST4000NM0023-Z1Z0.scsi.csv",
			 "2026-02-03 04:05:06;\tread-gb-processed;1.500;\tread-total-unc-errors;2;"
			 "\twrite-total-unc-errors;3;\tnon-medium-errors;9;\ttemperature;31;\n"));
	cr_assert(readings->kind == DRIVE_HARD_DISK && readings->count == 2);
	cr_assert_eq(reading_get(readings, "total_uncorrected_errors"), 5);
}

Test(attrlog, readings_keep_their_order_through_the_hour_that_repeats)
{
	assert_ok(read_log(ATA, "2026-11-01 01:10:00;\t5;100;0;\n2026-11-01 01:40:00;\t5;100;1;\n"
				"2026-11-01 01:10:00;\t5;100;2;\n2026-11-01 01:40:00;\t5;100;3;\n"
				"2026-11-01 02:10:00;\t5;100;4;\n"));
	cr_assert_eq(count, 5);
	for (size_t i = 1; i < count; i++)
		cr_assert_gt(readings[i].time_s, readings[i - 1].time_s);
	cr_assert_eq(readings[4].time_s - readings[0].time_s, 3600);
}

Test(attrlog, a_clock_that_was_years_fast_moves_no_later_reading_to_its_date)
{
	assert_ok(read_log(ATA,
			   "2026-03-01 12:00:00;\t5;100;0;\n2037-01-01 12:00:00;\t5;100;1;\n"
			   "2026-03-01 12:00:00;\t5;100;2;\n2026-03-02 12:00:00;\t5;100;3;\n"));
	cr_assert_eq(readings[2].time_s - readings[0].time_s, 1);
	cr_assert_eq(readings[3].time_s - readings[2].time_s, SECONDS_A_DAY);
}

Test(attrlog, zero_bytes_hide_no_reading_and_a_torn_line_is_named)
{
	static const char crashed[] = "2026-03-01 12:00:00;\t5;100;0;\n\0\0\0"
				      "2026-03-02 12:00:00;\t5;100;8;\0\0"
				      "2026-03-03 12:00:00;\t5;100;16;\n\0";
	static const char torn[] = "\0\0\n2026-03-01 12:00:00;\t5;100;1\0\0"
				   "2026-03-02 12:00:00;\t5;100;18;\n";

	write_file(ATA, crashed, sizeof(crashed));
	assert_ok(read_log(ATA, NULL));
	cr_assert(count == 3 && reading_get(&readings[1], "smart_5_raw") == 8);
	write_file(ATA, torn, sizeof(torn));
	assert_fails(read_log(ATA, NULL) < 0, ATA ":2: attribute 5 lacks");
}

Test(attrlog, a_compressed_log_is_read_and_other_bytes_stay_out_of_the_message)
{
	write_text(ATA, "\357\273\2772026-03-01 12:00:00;\t5;100;7;\r\n");
	run((char *[]){"gzip", ATA, NULL});
	assert_ok(read_log(ATA ".gz", NULL));
	cr_assert(count == 1 && reading_get(readings, "smart_5_raw") == 7);
	assert_fails(read_log(ATA ".bz2", "BZh91AY&SY\x8e\x01\xf3;\n") < 0, "this is not text");
	assert_fails(read_log(ATA ".bz2", "BZh91AY&SY\x8e\xf3\n") < 0, "this is not text");
	assert_fails(read_log(ATA, "2026-03-01 12:00:00,\t5,100,7,\n") < 0, "and a semicolon");
	assert_fails(read_log(ATA, "2026-03-01 12:00:00;\tMedia errors;7;\n") < 0, "is neither");
	cr_assert_eq(read_log(ATA, "\n"), 0);
}
