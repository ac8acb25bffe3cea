/* What the files behind history_db.h share. */
#ifndef AGENT_SMART_HISTORY_SQL_H
#define AGENT_SMART_HISTORY_SQL_H

#include "agent/smart/history_db.h"
#include "agent/smart/reading_text.h"
#include "base/sql.h"

#define HISTORY_MAX_STATEMENTS 32

#define SQL_LABEL "serial || iif(twin, '#' || twin, '')"
#define SQL_LAST_OF_ITS_DAY                                                   \
	"NOT EXISTS (SELECT 1 FROM readings n WHERE n.drive = readings.drive" \
	" AND n.time_s > readings.time_s AND n.time_s < (readings.time_s / 86400 + 1) * 86400)"

struct history_db {
	sqlite3 *db;
	char *path;
	bool *busy, told_of_wait;
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[HISTORY_MAX_STATEMENTS];
	struct values_text values;
};

/*
 * Starts a statement, which is prepared once, so `sql` must be a literal. `types` has a letter for
 * each parameter: `i` for an int64_t, `d` for a double, `t` for text that outlives the rows.
 * Returns NULL on failure, which the two calls below accept.
 */
sqlite3_stmt *history_query(struct history_db *history, const char *sql, const char *types, ...);

/* Returns 1 for a row, after which the caller resets the statement unless it asks again; or 0. */
int history_row(struct history_db *history, sqlite3_stmt *statement, struct error *err);

/* For a statement that returns no rows. Returns how many it changed. */
int history_change(struct history_db *history, sqlite3_stmt *statement, struct error *err);

#endif
