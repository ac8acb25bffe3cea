/* Reading the history, a day at a time. These queries suit every version of the schema. */
#include "agent/smart/history_sql.h"

int history_db_drive(struct history_db *history, int64_t from, struct history_drive *drive,
		     struct error *err)
{
	sqlite3_stmt *row = sql_query(
		&history->sql,
		"SELECT id, model, " SQL_LABEL ", kind, state = 'failed', state = 'retired'"
		" FROM drives WHERE id >= ?1 AND id < 1e18 ORDER BY id LIMIT 1",
		"i", from);
	int found = sql_row(&history->sql, row, err);

	if (found <= 0)
		return found;
	drive->number = sqlite3_column_int64(row, 0);
	reading_set_text(drive->model, sql_column_text(row, 1));
	reading_set_text(drive->serial, sql_column_text(row, 2));
	drive->kind = (enum drive_kind)(sqlite3_column_int(row, 3) & 3);
	drive->failed = sqlite3_column_int(row, 4);
	drive->retired = sqlite3_column_int(row, 5);
	sqlite3_reset(row);
	return 1;
}

int history_db_last_days(struct history_db *history, int64_t drive, int64_t before_s, size_t most,
			 history_day_fn *on_day, void *context, struct error *err)
{
	sqlite3_stmt *rows = sql_query(&history->sql,
				       "SELECT time_s, attributes FROM readings"
				       " WHERE drive = ?1 AND time_s < ?2 ORDER BY time_s DESC",
				       "ii", drive, before_s);
	int64_t last_day = INT64_MAX;
	int result = 0;

	while (most && result >= 0 && (result = sql_row(&history->sql, rows, err)) > 0) {
		struct history_day day = {sqlite3_column_int64(rows, 0)};

		if (day.time_s / SECONDS_A_DAY == last_day)
			continue;
		last_day = day.time_s / SECONDS_A_DAY;
		day.values = sql_column_text(rows, 1);
		result = on_day(context, &day, err);
		most--;
	}
	sqlite3_reset(rows);
	return result < 0 ? -1 : 0;
}

int history_db_snapshot(struct history_db *history, struct error *err)
{
	/* A drive that failed after a reading, and before the next, shows the failure on that one.
	 */
	sqlite3_stmt *copy = sql_query(
		&history->sql,
		"CREATE TEMP TABLE days AS SELECT time_s, attributes, model, " SQL_LABEL ","
		" CASE WHEN state = 'failed' AND time_s / 86400 <= state_time_s / 86400 THEN NOT EXISTS"
		" (SELECT 1 FROM readings n WHERE n.drive = id AND n.time_s > readings.time_s"
		" AND n.time_s < (state_time_s / 86400 + 1) * 86400) END"
		" FROM drives CROSS JOIN readings ON drive = id WHERE " SQL_LAST_OF_ITS_DAY
		" ORDER BY id, time_s",
		"");

	if (sql_change(&history->sql, copy, err) >= 0)
		return 0;
	return sqlite3_errcode(history->sql.db) == SQLITE_FULL
		       ? fail(err,
			      "no room for a temporary copy of %s; set TMPDIR to a larger disk",
			      history->sql.path)
		       : -1;
}

int history_db_each_day(struct history_db *history, history_day_fn *on_day, void *context,
			struct error *err)
{
	sqlite3_stmt *rows = sql_query(&history->sql, "SELECT * FROM temp.days ORDER BY rowid", "");
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES];
	int result = 0;

	while (result >= 0 && (result = sql_row(&history->sql, rows, err)) > 0) {
		struct history_day day = {sqlite3_column_int64(rows, 0), sql_column_text(rows, 1),
					  model, serial, sqlite3_column_int(rows, 4)};

		reading_set_text(model, sql_column_text(rows, 2));
		reading_set_text(serial, sql_column_text(rows, 3));
		result = on_day(context, &day, err);
	}
	sqlite3_reset(rows);
	return result;
}
