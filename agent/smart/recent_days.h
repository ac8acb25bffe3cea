/*
 * What a drive was last assessed from, kept in memory so that its verdict does not depend on
 * whether the history can be read just now.
 */
#ifndef AGENT_SMART_RECENT_DAYS_H
#define AGENT_SMART_RECENT_DAYS_H

#include <stdio.h>

#include "model/failure/health/risk.h"

#define RECENT_DAYS_MOST (RISK_HISTORY_DAYS + 3)

/* Zero it to start. As text, half a year is 300 KB, but the days are so alike that it packs well.
 */
struct recent_days {
	unsigned char *packed;
	size_t packed_bytes, text_bytes;
};

/* Writes a reading as a line of `stored`. */
void recent_days_put_line(FILE *stored, int64_t time_s, const char *values);

/*
 * Fills `readings` with the last of each recent day before `now`, oldest first, from those kept and
 * from `stored`, which may be NULL and in any order. Returns how many; there is room for one more.
 */
size_t recent_days_recall(const struct recent_days *days, const char *stored,
			  const struct reading *now, struct reading readings[RECENT_DAYS_MOST]);

void recent_days_keep(struct recent_days *days, const struct reading *readings, size_t count);

/* Leaves it empty, and usable. */
void recent_days_free(struct recent_days *days);

#endif
