/* Dates, in UTC unless it says otherwise. */
#ifndef BASE_DATE_H
#define BASE_DATE_H

#include "base/units.h"

/*
 * Takes 2018-01-31, 2018/1/31, 20180131, 31 Jan 2018 and Jan 31, 2018, perhaps with a time of day.
 * That may have a fraction of a second, which is dropped, and Z or an offset such as +02:00.
 * It takes 31/01/2018 and 1/31/18 too, but not 01/02/2018, which could be either of two days.
 */
bool parse_date(const char *text, int64_t *time_s);

/*
 * A moment as a person would name it: 12h or "12h ago"; now, today or yesterday; the last time
 * that it was 03:00 or 03:00:07; or a date as above. It is in local time unless it has a zone.
 */
bool parse_moment(const char *text, double now_s, double *time_s);

struct quantity format_date(int64_t time_s);

struct timestamp {
	char text[40];
};

/* 2027-01-31T03:00:07.250Z */
struct timestamp format_timestamp(int64_t time_ns);

#endif
