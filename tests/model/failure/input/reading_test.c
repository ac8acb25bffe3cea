#include <math.h>

#include "base/date.h"
#include "model/failure/health/health.h"
#include "model/failure/input/backblaze.h"
#include "model/failure/input/smartctl.h"
#include "tests/support/support.h"

TestSuite(smart, .init = enter_scratch, .fini = leave_scratch);

static struct smartctl_report report;
static struct reading last;
static struct health health;

static void assess_json(const char *text)
{
	struct error err;

	assert_ok(smartctl_parse(text, &report, &err));
	health_assess(&health, &report.reading, 1);
}

static int keep_last(void *context, const struct reading *reading, struct error *err)
{
	last = *reading;
	return 0;
}

static void assert_unpacked(const struct reading *reading)
{
	cr_assert_eq(reading_get(reading, "smart_188_raw"), 1);
	cr_assert_eq(reading_get(reading, "smart_7_raw"), 3);
	cr_assert_eq(reading_get(reading, "smart_9_raw"), 37055);
	cr_assert_eq(reading_get(reading, "smart_194_raw"), 19);
	cr_assert(isnan(reading_get(reading, "smart_5_raw")), "absent is not zero");
}

Test(smart, packed_counters_decode_alike_from_every_source)
{
	struct error err;

	assess_json(
		"{\"smartctl\":{},\"model_name\":\"ST4000DM000\",\"ata_smart_attributes\":{\"table\":["
		"{\"id\":188,\"raw\":{\"value\":4295032833}},{\"id\":7,\"raw\":{\"value\":12984901888}},"
		"{\"id\":9,\"raw\":{\"value\":36028797019001023}},{\"id\":194,\"raw\":{\"value\":73014444051}}]}}");
	assert_unpacked(&report.reading);

	write_text(
		"b.csv",
		"date,serial_number,model,smart_5_raw,smart_188_raw,smart_7_raw,smart_9_raw,smart_194_raw\n"
		"2018-01-31,Z1,ST4000DM000,,4295032833.0,12984901888,36028797019001023,19\n");
	assert_ok(backblaze_read("b.csv", keep_last, NULL, &err));
	assert_unpacked(&last);

	write_text(
		"attrlog.ST4000DM000-Z1.ata.csv",
		"2018-01-31 10:00:00;\t7;80;12984901888;\t9;58;37055;\t188;100;4295032833;\t194;19;73014444051;\n");
	assert_ok(attrlog_read("attrlog.ST4000DM000-Z1.ata.csv", keep_last, NULL, &err));
	assert_unpacked(&last);
	cr_assert(strcmp(last.serial, "Z1") == 0 && last.time_s == 1517392800);
}

Test(smart, a_decimal_comma_is_read_and_what_is_ambiguous_is_refused)
{
	struct error err;

	write_text("b.csv", "date;serial_number;smart_5_raw\n2018-01-31;Z1;8,0\n");
	assert_ok(backblaze_read("b.csv", keep_last, NULL, &err));
	cr_assert_eq(reading_get(&last, "smart_5_raw"), 8);
	write_text("b.csv", "date;serial_number;smart_5_raw\n2018-01-31;Z1;8,000\n");
	assert_fails(backblaze_read("b.csv", keep_last, NULL, &err) < 0, "\"8,000\"");
	write_text("b.csv", "date;serial_number;smart_5_raw\n2018-01-31;Диск;8\n");
	assert_fails(backblaze_read("b.csv", keep_last, NULL, &err) < 0, "expected ASCII");
}

#define NVME(log)                                                                                                                                              \
	"{\"smartctl\":{\"exit_status\":8},\"device\":{\"protocol\":\"NVMe\"},\"smart_status\":{\"passed\":false},\"nvme_smart_health_information_log\":{" log \
	"}}"

Test(smart, a_128_bit_counter_does_not_lose_the_reading)
{
	assess_json(NVME(
		"\"critical_warning\":2,\"media_errors\": 79228162514264337593543950348,\"percentage_used\":7"));
	cr_assert_eq(reading_get(&report.reading, "media_errors"), 12);
	cr_assert_eq(reading_get(&report.reading, "percentage_used"), 7);
}

Test(smart, a_counter_past_64_bits_is_never_taken_for_none)
{
	static const char *const logs[] = {
		NVME("\"critical_warning\":0,\"media_errors\":18446744073709551616"),
		NVME("\"critical_warning\":0,\"media_errors\":18446744073709551615"),
		NVME("\"critical_warning\":0,\"media_errors\":1.8446744073709552e19"),
		NVME("\"critical_warning\":0,\"media_errors\":\"36893488147419103232\""),
	};

	for (size_t i = 0; i < COUNT_OF(logs); i++) {
		assess_json(logs[i]);
		cr_assert(isnan(reading_get(&report.reading, "media_errors")), "%zu", i);
		cr_assert(strstr(health.reasons[health.count - 1], "too large to be real"));
	}
}

Test(smart, a_world_wide_name_is_the_same_through_ata_and_scsi)
{
	assess_json("{\"smartctl\":{},\"wwn\":{\"naa\":5,\"oui\":3152,\"id\":2748}}");
	cr_assert_str_eq(report.reading.wwn, "5000c50000000abc");
	assess_json("{\"smartctl\":{},\"logical_unit_id\":\"0x5000c50000000abc\"}");
	cr_assert_str_eq(report.reading.wwn, "5000c50000000abc");
	assess_json("{\"smartctl\":{},\"wwn\":{\"naa\":5,\"oui\":0,\"id\":0}}");
	cr_assert_str_empty(report.reading.wwn);
}

Test(smart, a_drive_is_a_hard_disk_only_if_something_shows_it)
{
	static const struct {
		const char *model, *value;
		enum drive_kind kind;
	} drives[] = {
		{"ST8000NM0055-1RM112", "", DRIVE_HARD_DISK},
		{"WDC_WD30EFRX_68EUZN0", "", DRIVE_HARD_DISK},
		{"TOSHIBA MG07ACA14TA", "", DRIVE_HARD_DISK},
		{"HGST HMS5C4040BLE640", "", DRIVE_HARD_DISK},
		{"WUH721816ALE6L4", "", DRIVE_HARD_DISK},
		{"SEAGATE-ST400FM0053", "", DRIVE_SSD},
		{"WDC_WDS500G2B0A", "", DRIVE_SSD},
		{"Seagate IronWolf ZA250NM10002", "", DRIVE_SSD},
		{"HGST HUSMM1640ASS204", "", DRIVE_UNKNOWN},
		{"MK000480GWCEV", "", DRIVE_UNKNOWN},
		{"Acme 9", "smart_5_raw", DRIVE_UNKNOWN},
		{"Acme 9", "smart_193_raw", DRIVE_HARD_DISK},
		{"Acme 9", "smart_177_raw", DRIVE_SSD},
	};

	for (size_t i = 0; i < COUNT_OF(drives); i++) {
		last = (struct reading){0};
		reading_set_text(last.model, drives[i].model);
		reading_set(&last, drives[i].value, 7);
		cr_expect_eq(reading_guess_kind(&last), drives[i].kind, "%s", drives[i].model);
	}
	last.kind = DRIVE_SSD;
	cr_assert_eq(reading_settle_kind(&last, DRIVE_HARD_DISK), DRIVE_HARD_DISK);
	last.kind_is_stated = true;
	cr_assert_eq(reading_settle_kind(&last, DRIVE_HARD_DISK), DRIVE_SSD);
}

Test(smart, a_count_that_another_tool_rewrote_still_counts)
{
	assess_json(NVME("\"critical_warning\":2.0,\"media_errors\":\"7\""));
	cr_assert(health.level == HEALTH_WARNING &&
		  reading_get(&report.reading, "media_errors") == 7);
}

Test(smart, standby_is_not_a_failed_open_and_neither_is_healthy)
{
	assess_json(
		"{\"smartctl\":{\"exit_status\":2,\"messages\":[{\"string\":\"Device is in STANDBY mode, exit(2)\"}]}}");
	cr_assert(report.asleep && health.level == HEALTH_UNKNOWN);
	assess_json(
		"{\"smartctl\":{\"exit_status\":2,\"messages\":[{\"string\":\"open failed\"}]}}");
	cr_assert(!report.asleep && health.level == HEALTH_UNKNOWN);
}

Test(smart, an_ssds_numbers_count_only_under_the_names_that_mean_bad_media)
{
	assess_json(
		"{\"smartctl\":{},\"rotation_rate\":0,\"smart_status\":{\"passed\":true},\"ata_smart_attributes\":{\"table\":["
		"{\"id\":197,\"name\":\"Cumulativ_Corrected_ECC\",\"raw\":{\"value\":900}},{\"id\":198,\"name\":\"Host_Reads_GiB\",\"raw\":{\"value\":9000}}]}}");
	cr_assert_eq(health.level, HEALTH_OK);
	assess_json(
		"{\"smartctl\":{},\"rotation_rate\":0,\"ata_smart_attributes\":{\"table\":[{\"id\":197,\"name\":\"Current_Pending_Sector\",\"raw\":{\"value\":9}}]}}");
	cr_assert_eq(health.level, HEALTH_WARNING);
}

Test(smart, json_of_any_shape_is_refused_or_survived)
{
	char text[] = NVME(
		"\"critical_warning\":2,\"a\":[1,{\"b\":null}]},\"ata_smart_attributes\":{\"table\":[{\"id\":5,\"raw\":{\"value\":1}},7]},\"scsi_error_counter_log\":{\"read\":3");
	struct random random = {1};
	struct error err;
	size_t parsed = 0;

	assert_fails(smartctl_parse("smartctl 7.3", &report, &err) < 0, "not JSON");
	assert_fails(smartctl_parse("[1]", &report, &err) < 0, "not the output of");
	assert_fails(smartctl_parse("{\"smartctl\":1} {}", &report, &err) < 0, "more follows");
	for (int round = 0; round < 5000; round++) {
		char *at = text + random_below(&random, sizeof(text) - 1), before = *at;

		*at = "-9\"[{x e"[round % 8];
		if (smartctl_parse(text, &report, &err) == 0) {
			health_assess(&health, &report.reading, 1);
			parsed++;
		}
		*at = before;
	}
	cr_assert_gt(parsed, 500);
}

Test(smart, a_date_is_read_however_it_is_spelled_unless_it_could_be_two)
{
	const char *good[] = {"2018-01-31", "2018/1/31",  "20180131",	 "31/01/2018",
			      "1/31/18",    "31.01.2018", "31 Jan 2018", "2018-01-31T00:00:00Z"};
	int64_t time_s;

	for (size_t i = 0; i < COUNT_OF(good); i++)
		cr_assert(parse_date(good[i], &time_s) && time_s == 1517356800, "%s", good[i]);
	cr_assert(parse_date("2018-01-30T22:30:00.250-01:30", &time_s) && time_s == 1517356800);
	cr_assert_not(parse_date("2018-01-31 00:00:00 PST", &time_s));
	cr_assert_not(parse_date("01/02/2018", &time_s) || parse_date("2018-02-30", &time_s) ||
		      parse_date("43131", &time_s));
}
