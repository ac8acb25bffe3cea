/* What the files behind history_db.h share. */
#ifndef AGENT_SMART_HISTORY_SQL_H
#define AGENT_SMART_HISTORY_SQL_H

#include "agent/smart/history_db.h"
#include "agent/smart/reading_text.h"
#include "base/sql.h"

#define SQL_LABEL "serial || iif(twin, '#' || twin, '')"
#define SQL_LAST_OF_ITS_DAY                                                   \
	"NOT EXISTS (SELECT 1 FROM readings n WHERE n.drive = readings.drive" \
	" AND n.time_s > readings.time_s AND n.time_s < (readings.time_s / 86400 + 1) * 86400)"

struct history_db {
	struct sql sql;
	bool *busy, told_of_wait;
	struct values_text values;
};

#endif
