/* Dates, in UTC. */
#ifndef BASE_DATE_H
#define BASE_DATE_H

#include "base/units.h"

/*
 * Takes 2018-01-31, 2018/1/31, 20180131, 31 Jan 2018 and Jan 31, 2018, perhaps with a time of day.
 * That may have a fraction of a second, which is dropped, and Z or an offset such as +02:00.
 * It takes 31/01/2018 and 1/31/18 too, but not 01/02/2018, which could be either of two days.
 */
bool parse_date(const char *text, int64_t *time_s);

struct quantity format_date(int64_t time_s);

#endif
