/* Finding a reading's drive, and writing to it. */
#include <string.h>

#include "agent/smart/drive_identity.h"
#include "agent/smart/history_sql.h"
#include "base/date.h"
#include "model/failure/series.h"

struct match {
	int64_t drive; /* 0 if there is none */
	enum drive_kind kind;
	bool has_wwn;
	char key[2 * READING_TEXT_BYTES];
	const char *place; /* empty unless the place has to count */
};

/* Whether its hours fit between the readings just before and just after it. */
static int fits_between(struct history_db *history, int64_t drive, const struct reading *reading,
			struct error *err)
{
	sqlite3_stmt *rows = sql_query(
		&history->sql,
		"SELECT time_s, hours FROM readings WHERE drive = ?1 AND hours NOT NULL AND time_s IN"
		" ((SELECT max(time_s) FROM readings WHERE drive = ?1 AND time_s <= ?2),"
		" (SELECT min(time_s) FROM readings WHERE drive = ?1 AND time_s > ?2))",
		"ii", drive, reading->time_s);
	bool fits = true;
	int more;

	while ((more = sql_row(&history->sql, rows, err)) > 0)
		fits &= identity_hours_fit(reading, sqlite3_column_int64(rows, 0),
					   sqlite3_column_double(rows, 1));
	return more < 0 ? -1 : fits;
}

/* The twin may not have been read yet in this run. */
static int was_shared(struct history_db *history, const char *key, struct error *err)
{
	sqlite3_stmt *query = sql_query(
		&history->sql, "SELECT 1 FROM drives WHERE key = ?1 AND place != ''", "t", key);
	int found = sql_row(&history->sql, query, err);

	sqlite3_reset(query);
	return found;
}

/* A world wide name that can be trusted finds the drive wherever it was. */
static int find_match(struct history_db *history, const struct reading *reading, bool shared,
		      struct match *match, struct error *err)
{
	reading_key(reading, match->key);
	match->drive = 0;
	int doubtful = !reading->place[0] ? 0
		       : shared || reading_serial_is_weak(reading)
			       ? 1
			       : was_shared(history, match->key, err);
	if (doubtful < 0)
		return -1;
	match->place = doubtful ? reading->place : "";
	int64_t proven = !shared && identity_is_proven(reading);
	sqlite3_stmt *rows = sql_query(
		&history->sql,
		"SELECT id, kind, wwn != '' FROM drives WHERE key = ?1 AND ?4 AND wwn = ?3 UNION ALL"
		" SELECT id, kind, wwn != '' FROM drives WHERE key = ?1 AND place = ?2"
		" AND (wwn IN ('', ?3) OR ?3 = '')",
		"ttti", match->key, match->place, reading->wwn, proven);
	int fits = 0, more;

	while (!fits && (more = sql_row(&history->sql, rows, err)) > 0)
		fits = reading->place[0]
			       ? fits_between(history, sqlite3_column_int64(rows, 0), reading, err)
			       : 1;
	if (fits > 0) {
		match->drive = sqlite3_column_int64(rows, 0);
		match->kind = (enum drive_kind)(sqlite3_column_int(rows, 1) & 3);
		match->has_wwn = sqlite3_column_int(rows, 2);
	}
	sqlite3_reset(rows);
	return fits < 0 || more < 0 ? -1 : 0;
}

int64_t history_db_find(struct history_db *history, const struct reading *reading, bool shared,
			struct error *err)
{
	struct match match;

	return find_match(history, reading, shared, &match, err) < 0 ? -1 : match.drive;
}

static int64_t make_drive(struct history_db *history, const struct match *match,
			  const struct reading *reading, struct error *err)
{
	sqlite3_stmt *insert = sql_query(
		&history->sql,
		"INSERT INTO drives (key, place, twin, model, serial, kind, wwn)"
		" SELECT ?1, ?2, ifnull(max(twin) + 1, 0), ?3, ?4, ?5, ?6 FROM drives WHERE serial = ?4",
		"ttttit", match->key, match->place, reading->model, reading->serial,
		(int64_t)reading->kind, reading->wwn);

	return sql_change(&history->sql, insert, err) < 0
		       ? -1
		       : sqlite3_last_insert_rowid(history->sql.db);
}

static int64_t update_drive(struct history_db *history, const struct match *match,
			    const struct reading *reading, struct error *err)
{
	enum drive_kind kind = reading_settle_kind(reading, match->kind);

	if (kind == match->kind && (match->has_wwn || !reading->wwn[0]))
		return match->drive;
	sqlite3_stmt *update =
		sql_query(&history->sql,
			  "UPDATE drives SET kind = ?2, wwn = iif(wwn = '', ?3, wwn) WHERE id = ?1",
			  "iit", match->drive, (int64_t)kind, reading->wwn);
	return sql_change(&history->sql, update, err) < 0 ? -1 : match->drive;
}

/* An operator's mark gives way only to a new reading. */
static int note_failure(struct history_db *history, int64_t drive, int64_t time_s, bool is_new,
			struct error *err)
{
	sqlite3_stmt *update =
		sql_query(&history->sql,
			  "UPDATE drives SET state = 'failed', state_time_s = ?2 WHERE id = ?1 AND"
			  " iif(state = 'failed', state_time_s > ?2, ?3 OR state_time_s IS NULL)",
			  "iii", drive, time_s, (int64_t)is_new);

	return sql_change(&history->sql, update, err);
}

int64_t history_db_add(struct history_db *history, const struct reading *reading, bool shared,
		       bool *is_new, struct error *err)
{
	struct match match;

	if (find_match(history, reading, shared, &match, err) < 0)
		return -1;
	int64_t drive = (match.drive ? update_drive : make_drive)(history, &match, reading, err);
	if (drive < 0)
		return -1;
	values_format(&history->values, reading);
	/* NaN hours are stored as NULL. */
	sqlite3_stmt *insert = sql_query(
		&history->sql, "INSERT OR IGNORE INTO readings VALUES (?1, ?2, ?3, ?4)", "iidt",
		drive, reading->time_s, reading_hours(reading), history->values.text);
	int added = sql_change(&history->sql, insert, err);
	*is_new = added > 0;
	if (added < 0 ||
	    (reading->failed && note_failure(history, drive, reading->time_s, *is_new, err) < 0))
		return -1;
	return drive;
}

/* Age is counted in readings, so that a wrong clock cannot empty the history. */
int history_db_thin(struct history_db *history, int64_t drive, struct error *err)
{
	sqlite3_stmt *thin = sql_query(
		&history->sql,
		"DELETE FROM readings WHERE drive = ?1 AND (SELECT state FROM drives WHERE id = ?1) != 'failed' AND"
		" (time_s < (SELECT time_s FROM readings WHERE drive = ?1 ORDER BY time_s DESC LIMIT 1 OFFSET 4095) OR"
		" time_s < (SELECT time_s FROM readings WHERE drive = ?1 ORDER BY time_s DESC LIMIT 1 OFFSET 335)"
		" AND NOT " SQL_LAST_OF_ITS_DAY ")",
		"i", drive);

	return sql_change(&history->sql, thin, err) < 0 ? -1 : 0;
}

/* The export shows a failure on a reading, so there must be one near enough to stand for it. */
static int check_failure_date(struct history_db *history, const char *serial, int64_t time_s,
			      struct error *err)
{
	sqlite3_stmt *span =
		sql_query(&history->sql,
			  "SELECT min(time_s), max(time_s) FROM drives"
			  " CROSS JOIN readings ON drive = id WHERE " SQL_LABEL " = ?1",
			  "t", serial);

	if (sql_row(&history->sql, span, err) < 0)
		return -1;
	bool known = sqlite3_column_type(span, 0) != SQLITE_NULL;
	int64_t first_s = sqlite3_column_int64(span, 0), last_s = sqlite3_column_int64(span, 1);
	sqlite3_reset(span);
	if (!known || (time_s / SECONDS_A_DAY >= first_s / SECONDS_A_DAY &&
		       time_s - last_s <= (int64_t)FAILURE_HORIZON * SECONDS_A_DAY))
		return 0;
	return fail(
		err,
		"its readings run from %s to %s, and a failure must lie among them or within %d days after",
		format_date(first_s).text, format_date(last_s).text, FAILURE_HORIZON);
}

int history_db_mark(struct history_db *history, const char *serial, const char *state,
		    int64_t time_s, struct error *err)
{
	if (time_s && strcmp(state, "failed") == 0 &&
	    check_failure_date(history, serial, time_s, err) < 0)
		return -1;
	sqlite3_stmt *mark = sql_query(
		&history->sql,
		"UPDATE drives SET state = ?2, state_time_s ="
		" iif(?3, ?3, (SELECT max(time_s) FROM readings WHERE drive = id)) WHERE " SQL_LABEL
		" = ?1",
		"tti", serial, state, time_s);
	int marked = sql_change(&history->sql, mark, err);

	if (marked == 0)
		return fail(
			err,
			"no drive has the serial number \"%s\"; `blkcast smart export` shows them",
			serial);
	return marked < 0 ? -1 : 0;
}
