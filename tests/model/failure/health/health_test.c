#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "model/failure/health/health.h"
#include "model/failure/input/smartctl.h"
#include "tests/support/support.h"

/* Pieces of smartctl's JSON, with single quotes, which parse() makes double. */
#define PASSED "'smart_status':{'passed':true},"
#define FAILED "'smart_status':{'passed':false},"
#define HDD "'rotation_rate':7200,"
#define SSD(model) "'rotation_rate':0,'model_name':'" model "',"
#define TABLE(rows) "'ata_smart_attributes':{'table':[" rows "{}]},"
#define ROW_AND(id, name, value, threshold, count, more)                               \
	"{'id':" #id ",'name':'" name "','value':" #value ",'thresh':" #threshold more \
	",'raw':{'value':" #count "}},"
#define ROW(id, name, value, threshold, count) ROW_AND(id, name, value, threshold, count, "")
#define OLD_AGE_NOW(id, name, value, threshold, count) \
	ROW_AND(id, name, value, threshold, count, ",'when_failed':'now'")
#define PREFAIL_NOW(id, name, value, threshold, count) \
	ROW_AND(id, name, value, threshold, count,     \
		",'when_failed':'now','flags':{'prefailure':true}")
#define PENDING(count) HDD PASSED TABLE(ROW(197, "Current_Pending_Sector", 100, 0, count))
#define STATISTIC(page, offset, value, valid)                                               \
	"'ata_device_statistics':{'pages':[{'number':" #page ",'table':[{'offset':" #offset \
	",'value':" #value ",'flags':{'valid':" #valid "}}]}]},"
#define ENDURANCE(used) "'endurance_used':{'current_percent':" #used "},"
#define NVME(bits, spare, least, used, errors)                                                        \
	"'device':{'protocol':'NVMe'},'nvme_smart_health_information_log':{'critical_warning':" #bits \
	",'available_spare':" #spare ",'available_spare_threshold':" #least                           \
	",'percentage_used':" #used ",'media_errors':" #errors "},"
#define SCSI(asc, ascq) "'smart_status':{'passed':false,'scsi':{'asc':" #asc ",'ascq':" #ascq "}},"
#define ATA_LOG(tests) "'ata_smart_self_test_log':{'standard':{'table':[" tests "{}]}},"
#define ATA_TEST(type, status)                                   \
	"{'type':{'value':" #type "},'status':{'value':" #status \
	",'passed':true},'lifetime_hours':900},"
#define NVME_LOG(tests) "'nvme_self_test_log':{'table':[null," tests "{}]},"
#define NVME_TEST(code, result) \
	"{'self_test_code':{'value':" #code "},'self_test_result':{'value':" #result "}},"
#define SCSI_TEST(index, code, result) \
	"'scsi_self_test_" #index "':{'code':{'value':" #code "},'result':{'value':" #result "}},"

#define OK HEALTH_OK
#define WARNING HEALTH_WARNING
#define FAILING HEALTH_FAILING
#define START_S 1767225600
#define HALF_HOUR (1.0 / 48)

struct example {
	enum health_level level;
	const char *words, *json;
};

static struct smartctl_report report;
static struct health health;

static void parse(const char *json)
{
	char text[2048];
	struct error err;

	snprintf(text, sizeof(text), "{%s'smartctl':{}}", json);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	assert_ok(smartctl_parse(text, &report, &err));
}

static void expect(const struct example *example)
{
	cr_expect(health.level == example->level && strstr(health.reasons[0], example->words),
		  "%s (%s): %s", health_name(health.level), health.reasons[0], example->json);
}

static void expect_each(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		parse(examples[i].json);
		health_assess(&health, &report.reading, 1);
		expect(&examples[i]);
	}
}

/* Both as imported reports, and as the agent's polls, of which it sees the last of each day. */
static void expect_in_turn(const struct example *examples, size_t count, double days_apart)
{
	static struct reading imported[16], polled[16];
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		parse(examples[i].json);
		report.reading.time_s = START_S + lround((double)i * days_apart * SECONDS_A_DAY);
		imported[i] = polled[kept] = report.reading;
		health_assess(&health, imported, i + 1);
		expect(&examples[i]);
		if (kept)
			health_carry_forward(&polled[kept], &polled[kept - 1]);
		health_assess(&health, polled, kept + 1);
		expect(&examples[i]);
		if (kept &&
		    polled[kept].time_s / SECONDS_A_DAY == polled[kept - 1].time_s / SECONDS_A_DAY)
			polled[kept - 1] = polled[kept];
		else
			kept++;
	}
}

Test(health, a_failed_self_test_counts_on_every_kind_of_drive_until_an_extended_one_passes)
{
	static const struct example reports[] = {
		{WARNING, "self-test", PASSED ATA_LOG(ATA_TEST(2, 25) ATA_TEST(2, 121))},
		{WARNING, "self-test",
		 PASSED ATA_LOG(ATA_TEST(1, 0) ATA_TEST(2, 121) ATA_TEST(2, 0))},
		{WARNING, "self-test", PASSED ATA_LOG(ATA_TEST(2, 249) ATA_TEST(1, 48))},
		{OK, "passes", PASSED ATA_LOG(ATA_TEST(130, 0) ATA_TEST(1, 121))},
		{OK, "passes", PASSED ATA_LOG(ATA_TEST(2, 41))},
		{WARNING, "self-test",
		 PASSED "'ata_smart_data':{'self_test':{'status':{'value':116}}},"},
		{WARNING, "self-test",
		 NVME(0, 100, 10, 1, 0) NVME_LOG(NVME_TEST(1, 0) NVME_TEST(2, 7))},
		{WARNING, "self-test", NVME(0, 100, 10, 1, 0) NVME_LOG(NVME_TEST(1, 5))},
		{OK, "passes", NVME(0, 100, 10, 1, 0) NVME_LOG(NVME_TEST(2, 0) NVME_TEST(2, 7))},
		{OK, "passes", NVME(0, 100, 10, 1, 0) NVME_LOG(NVME_TEST(2, 8))},
		{WARNING, "self-test",
		 PASSED SCSI_TEST(0, 2, 15) SCSI_TEST(1, 1, 0) SCSI_TEST(2, 2, 7)},
		{OK, "passes", PASSED SCSI_TEST(0, 6, 0) SCSI_TEST(1, 1, 5)},
	};
	static const struct example polls[] = {
		{WARNING, "self-test", PASSED ATA_LOG(ATA_TEST(2, 121))},
		{WARNING, "self-test", PASSED},
		{WARNING, "self-test", PASSED ATA_LOG(ATA_TEST(1, 0))},
		{WARNING, "self-test", PASSED ATA_LOG(ATA_TEST(2, 249) ATA_TEST(1, 0))},
		{OK, "passes", PASSED ATA_LOG(ATA_TEST(2, 0) ATA_TEST(1, 0))},
		{OK, "passes", PASSED},
	};

	expect_each(reports, COUNT_OF(reports));
	expect_in_turn(polls, COUNT_OF(polls), HALF_HOUR);
	expect_in_turn(polls, COUNT_OF(polls), 50);
}

Test(health, heat_and_rated_wear_alone_are_tickets)
{
	static const struct example reports[] = {
		{WARNING, "temperature", FAILED NVME(2, 100, 10, 1, 0)},
		{FAILING, "reliability", FAILED NVME(6, 100, 10, 1, 0)},
		{WARNING, "rated endurance", FAILED NVME(4, 97, 10, 255, 0)},
		{FAILING, "reliability", FAILED NVME(4, 100, 10, 120, 3)},
		{FAILING, "reliability", FAILED NVME(4, 40, 10, 120, 0)},
		{FAILING, "read-only", FAILED NVME(12, 100, 10, 120, 0)},
		{WARNING, "temperature", SCSI(11, 1)},
		{WARNING, "temperature", SCSI(11, 12)},
		{WARNING, "temperature", PASSED "'temperature':{'current':61,'drive_trip':60},"},
		{OK, "passes", PASSED "'temperature':{'current':35,'drive_trip':0},"},
		{WARNING, "rated endurance", SCSI(93, 115)},
		{FAILING, "own health check", SCSI(93, 115) "'scsi_grown_defect_list':900,"},
		{FAILING, "ASC 0x5d, ASCQ 0x32",
		 SCSI(93, 50) "'temperature':{'current':61,'drive_trip':60},"},
		{WARNING, "temperature",
		 HDD FAILED TABLE(PREFAIL_NOW(190, "Airflow_Temperature_Cel", 40, 45, 60))},
		{FAILING, "own health check",
		 HDD FAILED TABLE(OLD_AGE_NOW(194, "", 40, 45, 60) ROW(197, "", 90, 0, 70))},
		{WARNING, "wear",
		 SSD("A") FAILED TABLE(PREFAIL_NOW(231, "SSD_Life_Left", 9, 10, 0))},
		{FAILING, "attribute 5",
		 SSD("A") FAILED TABLE(PREFAIL_NOW(231, "SSD_Life_Left", 9, 10, 0)
					       PREFAIL_NOW(5, "Retired_Block_Count", 1, 3, 400))},
		{FAILING, "own health check", HDD FAILED},
	};

	expect_each(reports, COUNT_OF(reports));
}

Test(health, no_spare_is_failing_and_reserved_values_mean_nothing)
{
	static const struct example reports[] = {
		{FAILING, "no spare", PASSED NVME(0, 0, 10, 30, 0)},
		{FAILING, "no spare", PASSED NVME(0, 0, 0, 30, 0)},
		{FAILING, "below the threshold", PASSED NVME(0, 7, 10, 30, 0)},
		{WARNING, "near the threshold", PASSED NVME(0, 15, 10, 30, 0)},
		{WARNING, "down to 4%", PASSED NVME(0, 4, 255, 30, 0)},
		{WARNING, "down to 4%", PASSED NVME(0, 4, 0, 30, 0)},
		{WARNING, "threshold of over 100", FAILED NVME(1, 100, 255, 3, 0)},
		{FAILING, "below the threshold", FAILED NVME(1, 5, 255, 3, 0)},
		{OK, "passes", PASSED NVME(0, 0, 0, 0, 0)},
		{OK, "passes", PASSED NVME(0, 93, 200, 3, 0)},
		{OK, "passes", PASSED NVME(0, 255, 10, 3, 0)},
		{FAILING, "attribute 232",
		 SSD("A") PASSED TABLE(OLD_AGE_NOW(232, "Available_Reservd_Space", 4, 4, 0))},
		{OK, "passes",
		 SSD("A") PASSED TABLE(ROW(232, "Available_Reservd_Space", 0, 0, 55))},
		{OK, "passes", HDD PASSED TABLE(PREFAIL_NOW(11, "", 100, 255, 0))},
		{OK, "passes", PENDING(281474976710655)},
	};

	expect_each(reports, COUNT_OF(reports));
}

Test(health, old_age_attributes_statistics_and_pending_defects_are_heard)
{
	static const struct example reports[] = {
		{WARNING, "old-age attribute 184",
		 HDD PASSED TABLE(OLD_AGE_NOW(184, "End-to-End_Error", 97, 99, 3))},
		{WARNING, "uncorrected errors: 40", HDD PASSED STATISTIC(4, 8, 40, true)},
		{OK, "passes", HDD PASSED STATISTIC(4, 8, 40, false)},
		{WARNING, "pending defects: 9", HDD PASSED "'scsi_pending_defects':{'count':9},"},
		{WARNING, "95%", SSD("A") PASSED ENDURANCE(95)},
		{FAILING, "no spare", SSD("A") PASSED "'spare_available':{'current_percent':0},"},
	};

	expect_each(reports, COUNT_OF(reports));
}

Test(health, wear_is_read_only_where_its_direction_is_known)
{
	static const struct {
		double used;
		const char *json;
	} reports[] = {
		{96, SSD("A") PASSED TABLE(ROW(231, "SSD_Life_Left", 4, 0, 0)
						   ROW(233, "SandForce_Internal", 0, 0, 9))},
		{NAN, SSD("WDC WDS1") TABLE(ROW(230, "Media_Wearout_Indicator", 3, 0, 77))},
		{3, SSD("WDC WDS1") TABLE(ROW(230, "Media_Wearout_Indicator", 3, 0, 77))
			    STATISTIC(7, 8, 3, true)},
		{96, SSD("INTEL X") TABLE(ROW(233, "Media_Wearout_Indicator", 4, 0, 0))},
		{NAN, SSD("Acme") TABLE(ROW(233, "Media_Wearout_Indicator", 4, 0, 0))},
		{93, SSD("Samsung X") TABLE(ROW(177, "Wear_Leveling_Count", 7, 0, 2800))},
		{93, SSD("Acme") TABLE(ROW(177, "Wear_Leveling_Count", 7, 5, 2800))},
		{NAN, SSD("Acme") TABLE(ROW(177, "Wear_Leveling_Count", 0, 0, 12)) ENDURANCE(100)},
		{60, SSD("Acme") TABLE(ROW(177, "Wear_Leveling_Count", 40, 0, 12)) ENDURANCE(60)},
		{5, SSD("M") TABLE(ROW(202, "Perc_Rated_Life_Used", 95, 1, 5)
					   ROW(177, "Wear_Leveling_Count", 3, 0, 9)) ENDURANCE(97)},
		{130, SSD("M") TABLE(ROW(202, "Perc_Rated_Life_Used", 226, 1, 130))},
		{100, SSD("C") TABLE(ROW(202, "Percent_Lifetime_Remain", 0, 1, 100))},
		{4, SSD("K") TABLE(ROW(218, "CRC_Error_Count", 100, 0, 0)
					   ROW(231, "SSD_Life_Left", 4, 0, 96)) ENDURANCE(96)},
		{NAN, SSD("K") TABLE(ROW(231, "SSD_Life_Left", 4, 0, 96)) ENDURANCE(96)},
		{2, SSD("K") TABLE(ROW(218, "Unknown_SandForce_Attr", 100, 0, 0)
					   ROW(231, "SSD_Life_Left", 98, 10, 1))},
		{30, SSD("T") TABLE(ROW(177, "Wear_Leveling_Count", 100, 50, 9)
					    ROW(169, "Remaining_Lifetime_Perc", 100, 0, 70))},
		{NAN, HDD TABLE(ROW(202, "Data_Address_Mark_Errs", 3, 0, 97))},
	};

	for (size_t i = 0; i < COUNT_OF(reports); i++) {
		parse(reports[i].json);
		double used = reading_get(&report.reading, "percentage_used");
		cr_expect(isnan(used) ? isnan(reports[i].used) : used == reports[i].used, "%g: %s",
			  used, reports[i].json);
	}
}

Test(health, wear_is_projected_to_a_date_but_not_across_two_figures)
{
	static const struct example wearing[] = {
		{OK, "passes", NVME(0, 100, 10, 70, 0)},
		{WARNING, "wears out around 2026-03-02", NVME(0, 100, 10, 75, 0)},
	};
	static const struct example changed[] = {
		{OK, "passes", SSD("A") PASSED TABLE(ROW(177, "Wear_Leveling_Count", 100, 50, 0))},
		{OK, "passes", SSD("A") PASSED STATISTIC(7, 8, 45, true)},
	};

	expect_in_turn(wearing, COUNT_OF(wearing), 10);
	expect_in_turn(changed, COUNT_OF(changed), 10);
}

Test(health, a_value_that_slides_to_its_threshold_warns_and_one_that_swings_does_not)
{
	static const struct example helium[] = {
		{OK, "passes", HDD PASSED TABLE(ROW(22, "", 97, 25, 97))},
		{WARNING, "(helium) has fallen from 100 to 80",
		 HDD PASSED TABLE(ROW(22, "", 80, 25, 80))},
		{WARNING, "threshold of 25", HDD PASSED TABLE(ROW(22, "", 80, 25, 80))},
	};
	static const struct example unnamed[] = {
		{OK, "passes",
		 SSD("A") PASSED TABLE(ROW(201, "", 253, 10, 0) ROW(170, "", 18, 10, 0))},
		{OK, "passes",
		 SSD("A") PASSED TABLE(ROW(201, "", 100, 10, 0) ROW(170, "", 18, 10, 0))},
		{WARNING, "attribute 201 has fallen",
		 SSD("A") PASSED TABLE(ROW(201, "", 45, 10, 0))},
	};
	static const struct example swinging[] = {
		{OK, "passes",
		 HDD PASSED TABLE(ROW(1, "", 100, 44, 0) ROW(7, "", 100, 45, 0)
					  ROW(190, "", 75, 40, 25))},
		{OK, "passes",
		 HDD PASSED TABLE(ROW(1, "", 64, 44, 0) ROW(7, "", 60, 45, 0)
					  ROW(190, "", 48, 40, 52))},
	};
	static const struct example with_no_history[] = {
		{WARNING, "from 100 to 12", SSD("A") PASSED TABLE(ROW(5, "", 12, 10, 30))},
		{WARNING, "from 100 to 40", SSD("A") PASSED TABLE(ROW(179, "", 40, 10, 3000))},
		{WARNING, "from 200 to 150", HDD PASSED TABLE(ROW(5, "", 150, 140, 40))},
		{OK, "not known", HDD PASSED TABLE(ROW(5, "", 195, 140, 40))},
	};

	expect_each(with_no_history, COUNT_OF(with_no_history));
	expect_in_turn(helium, COUNT_OF(helium), 40);
	expect_in_turn(unnamed, COUNT_OF(unnamed), 5);
	expect_in_turn(swinging, COUNT_OF(swinging), 5);
}

#define REALLOCATED(count) HDD PASSED TABLE(ROW(5, "", 100, 10, count))
#define HOURS(count) "'power_on_time':{'hours':" #count "},"

Test(health, past_errors_grow_old_but_unreadable_sectors_stand_until_good_news)
{
	static const struct example reallocated[] = {
		{OK, "passes", REALLOCATED(0)},
		{WARNING, "reallocated sectors 0 to 300 in 20 days", REALLOCATED(300)},
		{WARNING, "0 to 300", REALLOCATED(300)},
		{OK, "no more in 40 days", REALLOCATED(300)},
	};
	static const struct example first_day[] = {{OK, "passes", REALLOCATED(0)},
						   {WARNING, "0 to 8", REALLOCATED(8)},
						   {WARNING, "reallocated", REALLOCATED(8)}};
	static const struct example absent[] = {{OK, "passes", HDD PASSED},
						{OK, "not known", REALLOCATED(8)}};
	static const struct example pending[] = {
		{WARNING, "pending sectors: 250", PENDING(250) HOURS(950) ATA_LOG(ATA_TEST(2, 0))},
		{WARNING, "not cleared", PENDING(250) HOURS(1900) ATA_LOG(ATA_TEST(2, 0))},
		{WARNING, "not cleared", HDD PASSED},
		{WARNING, "not cleared", HDD PASSED},
		{WARNING, "pending sectors: 40", PENDING(40)},
		{OK, "passes", PENDING(0)},
	};
	static const struct example tested[] = {
		{WARNING, "not cleared", PENDING(12) HOURS(10)},
		{OK, "has passed since", PENDING(12) HOURS(970) ATA_LOG(ATA_TEST(2, 0))},
	};

	expect_in_turn(reallocated, COUNT_OF(reallocated), 20);
	expect_in_turn(first_day, COUNT_OF(first_day), HALF_HOUR);
	expect_in_turn(absent, COUNT_OF(absent), 1);
	expect_in_turn(pending, COUNT_OF(pending), 40);
	expect_in_turn(pending, COUNT_OF(pending), HALF_HOUR);
	expect_in_turn(tested, COUNT_OF(tested), 40);
}

Test(health, an_extended_test_clears_for_good_and_on_a_drive_whose_log_has_wrapped_its_hours)
{
	static const struct example leaves_the_log[] = {
		{WARNING, "not cleared", PENDING(12) HOURS(10)},
		{OK, "has passed since", PENDING(12) HOURS(970) ATA_LOG(ATA_TEST(2, 0))},
		{OK, "has passed since", PENDING(12) HOURS(1930) ATA_LOG(ATA_TEST(1, 0))},
		{WARNING, "12 to 13", PENDING(13) HOURS(2890)},
		{WARNING, "not cleared", PENDING(13) HOURS(3850)},
	};
	static const struct example wrapped[] = {
		{WARNING, "not cleared", PENDING(12) HOURS(66000)},
		{OK, "has passed since", PENDING(12) HOURS(66960) ATA_LOG(ATA_TEST(2, 0))},
	};
	static const struct example tested_when_new[] = {
		{WARNING, "not cleared", PENDING(12) HOURS(66000) ATA_LOG(ATA_TEST(2, 0))},
		{WARNING, "not cleared", PENDING(12) HOURS(66960) ATA_LOG(ATA_TEST(2, 0))},
	};
	struct reading before = {0};

	expect_in_turn(leaves_the_log, COUNT_OF(leaves_the_log), 40);
	expect_in_turn(wrapped, COUNT_OF(wrapped), 40);
	expect_in_turn(tested_when_new, COUNT_OF(tested_when_new), 40);
	/* The days that an assessment sees come to begin after the test. */
	for (size_t i = 0; i < COUNT_OF(leaves_the_log); i++) {
		parse(leaves_the_log[i].json);
		health_carry_forward(&report.reading, &before);
		before = report.reading;
		health_assess(&health, &before, 1);
		cr_expect_eq(health.level, leaves_the_log[i].level, "poll %zu", i);
	}
}

#define SSD_PENDING(name) SSD("A") PASSED TABLE(ROW(197, name, 100, 0, 1))

Test(health, a_count_that_flips_raises_nothing_and_one_that_lasts_does)
{
	static const struct example flips[] = {
		{OK, "", PENDING(0)},
		{OK, "not lasted", PENDING(1)},
		{OK, "", PENDING(0)},
		{OK, "", PENDING(1)},
		{OK, "", PENDING(1)},
		{OK, "", PENDING(1)},
		{OK, "", PENDING(0)},
		{OK, "", PENDING(1)},
		{WARNING, "0 to 2", PENDING(2)},
	};
	static const struct example lasts[] = {
		{OK, "", PENDING(0)}, {OK, "", PENDING(1)}, {WARNING, "0 to 1", PENDING(1)}};
	static const struct example reports[] = {
		{WARNING, "pending sectors: 1", PENDING(1)},
		{OK, "not lasted", SSD_PENDING("Current_Pending_Sector")},
		{OK, "no bad media", SSD_PENDING("Current_Pending_ECC_Cnt")},
	};

	expect_in_turn(flips, COUNT_OF(flips) - 1, HALF_HOUR);
	expect_in_turn(flips, COUNT_OF(flips) - 1, 0.25);
	expect_in_turn(flips, COUNT_OF(flips), 1);
	expect_in_turn(lasts, COUNT_OF(lasts), 1);
	expect_each(reports, COUNT_OF(reports));
}

#define PENDING_AND_UNREADABLE(pending, unreadable) \
	HDD PASSED TABLE(ROW(197, "", 100, 0, pending) ROW(198, "", 100, 0, unreadable))

Test(health, each_counter_flips_by_itself_and_from_a_drives_first_day)
{
	static const struct example first_day[] = {{OK, "", PENDING(0)},
						   {OK, "", PENDING(1)},
						   {OK, "", PENDING(1)},
						   {OK, "", PENDING(0)}};
	static const struct example one_stays[] = {
		{WARNING, "pending sectors: 1", PENDING_AND_UNREADABLE(1, 1)},
		{WARNING, "unreadable sectors: 1", PENDING_AND_UNREADABLE(0, 1)},
		{WARNING, "unreadable sectors: 1", PENDING_AND_UNREADABLE(1, 1)},
	};
	static const struct example lifetime_count[] = {
		{OK, "", REALLOCATED(0)}, {WARNING, "0 to 1", REALLOCATED(1)},
		{OK, "", REALLOCATED(0)}, {OK, "not lasted", REALLOCATED(1)},
		{OK, "", REALLOCATED(0)}, {WARNING, "0 to 2", REALLOCATED(2)},
	};

	expect_in_turn(first_day, COUNT_OF(first_day), HALF_HOUR);
	expect_in_turn(one_stays, COUNT_OF(one_stays), HALF_HOUR);
	expect_in_turn(lifetime_count, COUNT_OF(lifetime_count), 1);
}

Test(health, a_verdict_stands_with_its_cause_while_the_drive_gives_none)
{
	static const struct example dying[] = {
		{FAILING, "own health check", HDD FAILED TABLE(ROW(5, "", 100, 10, 0))},
		{FAILING, "own health check", HDD TABLE(ROW(5, "", 100, 10, 0))},
		{FAILING, "own health check", HDD TABLE(ROW(5, "", 100, 10, 0))},
		{OK, "passes", REALLOCATED(0)},
	};
	static const struct example hot[] = {
		{WARNING, "temperature", SCSI(11, 1)},
		{WARNING, "temperature", "'scsi_grown_defect_list':0,"},
		{OK, "passes", PASSED},
	};

	expect_in_turn(dying, COUNT_OF(dying), HALF_HOUR);
	expect_in_turn(hot, COUNT_OF(hot), HALF_HOUR);
}

Test(health, bad_news_outlasts_polls_that_give_nothing_and_good_news_does_not)
{
	struct health last = {0};

	health_add(&last, HEALTH_OK, "fine");
	health_add(&health, HEALTH_UNKNOWN, "asleep");
	health_keep_bad_news(&health, &last);
	cr_assert_eq(health.level, HEALTH_UNKNOWN);
	health_add(&last, HEALTH_FAILING, "dying");
	for (int poll = 0; poll < 2 * HEALTH_MAX_REASONS; poll++, last = health) {
		health = (struct health){0};
		health_add(&health, HEALTH_UNKNOWN, "poll %d", poll);
		health_keep_bad_news(&health, &last);
	}
	cr_assert(health.level == HEALTH_FAILING && health.count == 3);
	cr_assert_str_eq(health.reasons[0], "dying");
	cr_assert_str_eq(health.reasons[2], "this is from its last report: poll 31");
}
