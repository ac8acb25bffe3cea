#include "model/failure/methods/detection_rate.h"
#include "tests/support/support.h"

Test(detection_rate, follows_the_protocol)
{
	struct peak peaks[206] = {{9, true}, {7.5F, true}, {6, true}, {-INFINITY, true},
				  {8},	     {7},	   {6}};
	struct drive_ranking ranking = {COUNT_OF(peaks), peaks};

	drive_ranking_sort(&ranking);
	struct detection_rate rate = detection_rate_at(ranking, 0.01, NULL);
	cr_assert(rate.threshold == 6 && rate.detected == 0.5,
		  "a tie with a healthy drive is not a detection");
	cr_assert_float_eq(rate.false_alarms, 2.0 / 202, 1e-9);
	cr_assert_eq(detection_rate_at(ranking, 0.001, NULL).detected, 0.25);
}

Test(detection_rate, an_alarm_counts_from_thirty_days_to_one_day_ahead)
{
	const struct {
		int32_t ahead;
		bool detected;
	} cases[] = {{0, false}, {1, true}, {30, true}, {31, false}};
	struct detection_report report;
	static struct series_writer writer;

	series_restart(&writer, 1);
	for (int32_t day = 0; day < 40; day++)
		cr_assert_eq(series_append(&writer, day, &(double){0}), 0);
	struct series drives[2] = {writer.series, writer.series};
	struct cohort cohort = {.drives = drives, .count = 2, .failed = 1, .rows = 80};
	drives[0].failed = true;
	drives[0].failed_on = 39;
	drives[1].offset = 40;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		float scores[80] = {0};

		scores[39 - cases[i].ahead] = 1;
		cr_assert_eq(detection_report_measure(&report, &cohort, scores, scores), 0);
		cr_assert_eq(report.detected[2].value, cases[i].detected);
		cr_assert(cases[i].detected ? report.median_lead_days == cases[i].ahead
					    : isnan(report.median_lead_days));
	}
	series_free(&writer.series);
}
