#include "model/failure/health/trend.h"
#include "model/failure/methods/summary.h"
#include "tests/support/support.h"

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
	float features[SUMMARY_FEATURES];

	series_restart(&writer, 1);
	cr_assert(isnan(append(10, NAN)->level));
	const struct cell *cell = append(11, 40);
	cr_assert(cell->value == 40 && isnan(cell->change), "a first count is no rise");
	summary_fill(&writer.series, 1, (size_t[]){0}, 1, features);
	for (size_t i = SUMMARY_CHANGES; i < SUMMARY_FEATURES; i++)
		cr_assert(isnan(features[i]));
	cell = append(12, NAN);
	cr_assert(cell->value == 40 && !cell->reported && isnan(cell->change));
	cr_assert_eq(append(15, 48)->change, log_scale(2), "8 more, over 4 days");
	cr_assert(writer.series.rows == 6 && !writer.series.dates[4].reported);

	cr_assert(isnan(append(100000, 90)->change), "nothing is carried over a long gap");
	cr_assert_eq(writer.series.rows, 7 + SERIES_LOOKBACK_DAYS);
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
