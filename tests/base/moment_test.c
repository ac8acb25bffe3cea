#include <criterion/criterion.h>
#include <stdlib.h>
#include <time.h>

#include "base/date.h"

/* 28 March 2027 at 12:00 in central Europe, ten hours after the clocks went forward. */
#define NOW_S 1806228000.0
#define HOUR_S 3600.0

Test(moment, is_read_as_a_person_means_it)
{
	static const struct {
		const char *text;
		double hours_ago;
	} cases[] = {
		{"now", 0},
		{"12h", 12},
		{"-12h", 12},
		{"90 min ago", 1.5},
		{"11:30", 0.5},
		{"12:00:00", 0},
		{"13:00", 22},
		{"today", 11},
		{"Yesterday", 35},
		{"2027-03-28", 11},
		{"2027-03-28 09:00", 3},
		{"2027-03-28T09:00:00.250Z", 1},
		{"2027-03-28 09:00 UTC", 1},
		{"28 Mar 2027 09:00-01:00", 0},
	};
	static const char *const wrong[] = {"", "12", "25:00", "soon", "2027-02-30", "01/02/2027"};
	double time_s;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cr_assert(parse_moment(cases[i].text, NOW_S, &time_s), "%s", cases[i].text);
		cr_assert_eq((NOW_S - time_s) / HOUR_S, cases[i].hours_ago, "%s is %g hours ago",
			     cases[i].text, (NOW_S - time_s) / HOUR_S);
	}
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		cr_assert_not(parse_moment(wrong[i], NOW_S, &time_s), "%s", wrong[i]);
	cr_assert_str_eq(format_timestamp((int64_t)NOW_S * NS_PER_S + 7 * NS_PER_MS).text,
			 "2027-03-28T10:00:00.007Z");
}
