#include <stdlib.h>

#include "model/failure/health/trend.h"
#include "model/failure/methods/detection_rate.h"
#include "model/failure/methods/summary.h"
#include "tests/support/fleet.h"

static struct series_writer writer;

static void finish(void)
{
	series_free(&writer.series);
}

TestSuite(series, .fini = finish);

static const struct cell *append(int32_t day, double value)
{
	cr_assert_eq(series_append(&writer, day, &value), 0);
	return series_cell(&writer.series, (ptrdiff_t)writer.series.rows - 1, 0);
}

Test(series, what_is_not_reported_is_never_zero)
{
	float figures[SUMMARY_FIGURES];

	series_restart(&writer, 1);
	cr_assert(isnan(append(10, NAN)->level));
	const struct cell *cell = append(11, 40);
	cr_assert(cell->value == 40 && isnan(cell->change), "a first count is no rise");
	summary_fill(&writer.series, 1, (size_t[]){0}, 1, figures);
	for (size_t i = SUMMARY_CHANGES; i < SUMMARY_FIGURES; i++)
		cr_assert(isnan(figures[i]));
	cell = append(12, NAN);
	cr_assert(cell->value == 40 && !cell->reported && isnan(cell->change));
	cr_assert_eq(append(15, 48)->change, log_scale(2), "8 more, over 4 days");
	cr_assert(writer.series.rows == 6 && !writer.series.dates[4].reported);

	cr_assert(isnan(append(100000, 90)->change), "nothing is carried over a long gap");
	cr_assert_eq(writer.series.rows, 7 + SERIES_REACH);
}

Test(series, a_change_of_trend_is_marked_on_its_day_and_noise_is_not)
{
	size_t exact = 0, others = 0;

	for (uint64_t seed = 0; seed < 50; seed++) {
		struct random random = {seed};
		int32_t turn = 20 + (int32_t)random_below(&random, 40);
		double total = 0;

		series_restart(&writer, 1);
		for (int32_t day = 0; day < 80; day++)
			append(day, total +=
				    (day < turn ? 1000 : 4000) * (1 + 0.4 * random_unit(&random)));
		for (int32_t day = 0; day < 80; day++)
			*(day == turn ? &exact : &others) +=
				series_cell(&writer.series, day, 0)->change_point > 0;
	}
	cr_assert_geq(exact, 48);
	cr_assert_leq(others, 5);
}

Test(series, a_reason_names_the_day_the_trend_changed)
{
	static struct reading readings[20];

	for (size_t i = 0; i < 20; i++) {
		readings[i].time_s = 1771718400 + (int64_t)i * SECONDS_A_DAY;
		reading_set(&readings[i], "smart_197_raw", i < 17 ? 0 : 16 * (double)(i - 16));
	}
	cr_assert_str_eq(trend_text(trend_of(readings, 20, "smart_197_raw", 1)).text,
			 "0 to 48 in 3 days; change point on 2026-03-11");
}

Test(catches, follow_the_protocol)
{
	struct peak peaks[206] = {{9, true}, {7.5F, true}, {6, true}, {-INFINITY, true},
				  {8},	     {7},	   {6}};
	struct drive_ranking ranking = {COUNT_OF(peaks), peaks};

	ranking_sort(&ranking);
	struct catch catch = ranking_catch(ranking, 0.01, NULL);
	cr_assert(catch.threshold == 6 && catch.caught == 0.5,
		  "a tie with a healthy drive is no catch");
	cr_assert_float_eq(catch.false_alarms, 2.0 / 202, 1e-9);
	cr_assert_eq(ranking_catch(ranking, 0.001, NULL).caught, 0.25);
}

Test(catches, an_alarm_counts_from_thirty_days_to_one_day_ahead)
{
	const struct {
		int32_t ahead;
		bool caught;
	} cases[] = {{0, false}, {1, true}, {30, true}, {31, false}};
	struct catch_report report;

	series_restart(&writer, 1);
	for (int32_t day = 0; day < 40; day++)
		append(day, 0);
	struct series drives[2] = {writer.series, writer.series};
	struct cohort cohort = {.drives = drives, .count = 2, .failed = 1, .rows = 80};
	drives[0].failed = true;
	drives[0].failed_on = 39;
	drives[1].offset = 40;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		float scores[80] = {0};

		scores[39 - cases[i].ahead] = 1;
		cr_assert_eq(catches_measure(&report, &cohort, scores, scores), 0);
		cr_assert_eq(report.caught[2].value, cases[i].caught);
		cr_assert(cases[i].caught ? report.median_lead_days == cases[i].ahead
					  : isnan(report.median_lead_days));
	}
}

Test(calibration, recovers_the_odds_that_made_the_labels)
{
	enum { DRIVES = 40000 };
	struct series *drives = calloc(DRIVES, sizeof(*drives));
	struct cohort cohort = {.drives = drives, .count = DRIVES, .rows = DRIVES};
	struct series_row date = {0, true};
	float *scores = calloc(DRIVES, sizeof(float));
	struct random random = {1};

	for (size_t i = 0; i < DRIVES; i++) {
		scores[i] = (float)(10 * random_unit(&random) - 7);
		drives[i] = (struct series){.rows = 1, .dates = &date, .failed_on = 5, .offset = i};
		drives[i].failed = random_unit(&random) * (1 + exp(3 - 1.5 * scores[i])) < 1;
	}
	struct calibration found = calibration_fit(&cohort, scores);
	cr_assert_float_eq(found.slope, 1.5, 0.1);
	cr_assert_float_eq(found.offset, -3, 0.15);
	free(drives);
	free(scores);
}
