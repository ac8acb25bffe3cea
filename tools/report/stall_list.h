/* Stalls on a page. Each is the object that `blkcast stalls --json` prints. */
#ifndef TOOLS_REPORT_STALL_LIST_H
#define TOOLS_REPORT_STALL_LIST_H

#include "base/json.h"
#include "tools/report/plot.h"

#define STALLS_LISTED 20
#define TIME_LOST_MEANS \
	"Time lost is what the delayed I/Os took beyond their usual times, added up."

/* Both are in nanoseconds, and NaN for NULL. */
double stall_start(json_object *stall);
double stall_end(json_object *stall);

bool stall_overlaps(json_object *stall, struct axis time);
double stalls_lost_ns(json_object *stalls);

/* New arrays of the `most` that lost most time: the worst first, or in the order of time. */
json_object *stalls_worst(json_object *stalls, size_t most);
json_object *stalls_worst_in_order(json_object *stalls, size_t most);

enum stall_columns {
	STALLS_OF_TRACE, /* numbered, as on the timeline */
	STALLS_OF_DISK,	 /* with the command that opens each one's trace */
	STALLS_OF_HOST,	 /* and with its disk */
};

void stall_table(FILE *page, json_object *stalls, enum stall_columns columns);

/* Up to a minute as format_duration does, and then such as "3m 20s" and "2d 4h". */
struct quantity long_duration(double ns);

#endif
