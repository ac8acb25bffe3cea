#include "agent/smart/history_db.h"

#include <math.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "base/sql.h"
#include "model/failure/series.h"

#define SCHEMA_VERSION 1
#define BUSY_MS 5000
#define VALUES_BYTES (READING_MAX_VALUES * (READING_NAME_BYTES + 28))

#define LAST_OF_ITS_DAY                                                                                      \
	"NOT EXISTS (SELECT 1 FROM readings n WHERE n.drive = readings.drive AND n.time_s > readings.time_s" \
	" AND n.time_s < (readings.time_s / 86400 + 1) * 86400)"
#define LABEL "serial || iif(twin, '#' || twin, '')"

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS drives (id INTEGER PRIMARY KEY, key TEXT NOT NULL, place TEXT NOT NULL,"
	" twin INTEGER NOT NULL, model TEXT NOT NULL, serial TEXT NOT NULL, kind INTEGER NOT NULL,"
	" state TEXT NOT NULL DEFAULT 'active', state_time_s INTEGER);"
	"CREATE INDEX IF NOT EXISTS drives_by_key ON drives (key);"
	"CREATE INDEX IF NOT EXISTS drives_by_serial ON drives (serial);"
	"CREATE TABLE IF NOT EXISTS readings (drive INTEGER NOT NULL REFERENCES drives, time_s INTEGER NOT NULL,"
	" hours REAL, attributes TEXT NOT NULL, PRIMARY KEY (drive, time_s)) WITHOUT ROWID;"
	"PRAGMA user_version = 1";

enum query { VERSION, FIND, SHARED, NEW_DRIVE, ADD, FAIL, DAYS, SPAN, MARK, THIN, QUERIES };

static const char *const queries[QUERIES] = {
	[VERSION] = "PRAGMA user_version",
	/*
	 * With the readings just before and just after, to see whether the hours fit between them.
	 */
	[FIND] =
		"SELECT id, a.time_s, a.hours, b.time_s, b.hours FROM drives"
		" LEFT JOIN readings a ON a.drive = id AND a.time_s = (SELECT max(time_s) FROM readings WHERE drive = id AND time_s <= ?3)"
		" LEFT JOIN readings b ON b.drive = id AND b.time_s = (SELECT min(time_s) FROM readings WHERE drive = id AND time_s > ?3)"
		" WHERE key = ?1 AND place = ?2 ORDER BY id",
	[SHARED] = "SELECT 1 FROM drives WHERE key = ?1 AND place != ''",
	[NEW_DRIVE] =
		"INSERT INTO drives (key, place, twin, model, serial, kind) SELECT ?1, ?2, count(*), ?3, ?4, ?5 FROM drives WHERE serial = ?4",
	[ADD] = "INSERT OR IGNORE INTO readings VALUES (?1, ?2, ?3, ?4)",
	/* An operator's mark gives way only to a new reading. */
	[FAIL] = "UPDATE drives SET state = 'failed', state_time_s = ?2 WHERE id = ?1 AND"
		 " iif(state = 'failed', state_time_s > ?2, ?3 OR state_time_s IS NULL)",
	/* A drive that failed after its last reading shows the failure on that one. */
	[DAYS] =
		"SELECT time_s, model, " LABEL
		", kind, attributes, state = 'failed' AND time_s / 86400 ="
		" (SELECT max(time_s) / 86400 FROM readings n WHERE n.drive = id AND n.time_s / 86400 <= state_time_s / 86400),"
		" state = 'retired'"
		" FROM readings JOIN drives ON id = drive WHERE drive BETWEEN ?1 AND ?2 AND time_s >= ?3 AND " LAST_OF_ITS_DAY
		" ORDER BY drive, time_s",
	/* Age is counted in readings, so that a wrong clock cannot empty the history. */
	[THIN] =
		"DELETE FROM readings WHERE drive = ?1 AND (SELECT state FROM drives WHERE id = ?1) != 'failed' AND"
		" (time_s < (SELECT time_s FROM readings WHERE drive = ?1 ORDER BY time_s DESC LIMIT 1 OFFSET 4095) OR"
		" time_s < (SELECT time_s FROM readings WHERE drive = ?1 ORDER BY time_s DESC LIMIT 1 OFFSET 335) AND NOT " LAST_OF_ITS_DAY
		")",
	[SPAN] =
		"SELECT min(time_s), max(time_s) FROM readings JOIN drives ON id = drive WHERE " LABEL
		" = ?1",
	[MARK] =
		"UPDATE drives SET state = ?2, state_time_s = iif(?3, ?3, (SELECT max(time_s) FROM readings WHERE drive = id)) WHERE " LABEL
		" = ?1",
};

struct history_db {
	sqlite3 *db;
	sqlite3_stmt *statements[QUERIES];
	char *path;
	struct reading reading;
	char text[VALUES_BYTES];
};

static int fail_sql(const struct history_db *history, struct error *err)
{
	return fail(err, "%s: %s", history->path, sqlite3_errmsg(history->db));
}

static int execute(struct history_db *history, const char *sql, struct error *err)
{
	return sqlite3_exec(history->db, sql, NULL, NULL, NULL) == SQLITE_OK
		       ? 0
		       : fail_sql(history, err);
}

/* For a statement that returns no rows. */
static int finish(struct history_db *history, sqlite3_stmt *statement, struct error *err)
{
	int result = sqlite3_step(statement) == SQLITE_DONE ? 0 : fail_sql(history, err);

	sqlite3_reset(statement);
	return result;
}

static int keep_path(sqlite3_vfs *vfs, const char *path, int size, char *out)
{
	return snprintf(out, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* SQLite resolves every link in a path, and so would walk directories closed to the agent. */
static void register_vfs(void)
{
	static sqlite3_vfs vfs;

	vfs = *sqlite3_vfs_find(NULL);
	vfs.zName = "blkcast";
	vfs.xFullPathname = keep_path;
	sqlite3_vfs_register(&vfs, 0);
}

static int open_database(const char *path, bool create, sqlite3 **db)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_vfs);
	return sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0),
			       "blkcast");
}

static int prepare(struct history_db *history, bool create, struct error *err)
{
	sqlite3_stmt **statements = history->statements;

	if (open_database(history->path, create, &history->db) != SQLITE_OK)
		return fail_sql(history, err);
	sqlite3_busy_timeout(history->db, BUSY_MS);
	/* Root opens it too, and the agent's user could have written anything in it. */
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	if (sqlite3_prepare_v2(history->db, queries[VERSION], -1, &statements[VERSION], NULL) !=
		    SQLITE_OK ||
	    sqlite3_step(statements[VERSION]) != SQLITE_ROW)
		return fail_sql(history, err);
	int version = sqlite3_column_int(statements[VERSION], 0);
	sqlite3_reset(statements[VERSION]);
	if (version > SCHEMA_VERSION)
		return fail(
			err,
			"%s: its schema is version %d, and this blkcast reads up to %d; upgrade it",
			history->path, version, SCHEMA_VERSION);
	if (version == 0 &&
	    (history_db_begin(history, err) < 0 || execute(history, schema, err) < 0 ||
	     history_db_commit(history, err) < 0))
		return -1;
	for (size_t i = FIND; i < QUERIES; i++)
		if (sqlite3_prepare_v2(history->db, queries[i], -1, &statements[i], NULL) !=
		    SQLITE_OK)
			return fail_sql(history, err);
	return 0;
}

struct history_db *history_db_open(const char *path, bool create, struct error *err)
{
	struct history_db *history = calloc(1, sizeof(*history));

	if (history)
		history->path = strdup(path);
	if ((history && history->path ? prepare(history, create, err) : fail_no_memory(err)) == 0)
		return history;
	history_db_close(history);
	return NULL;
}

bool history_db_is_damaged(const char *path)
{
	sqlite3_stmt *check = NULL;
	sqlite3 *db;
	int status = open_database(path, false, &db);

	if (status == SQLITE_OK)
		status = sqlite3_prepare_v2(db, "PRAGMA quick_check(1)", -1, &check, NULL);
	if (status == SQLITE_OK)
		status = sqlite3_step(check);
	bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB ||
		       (status == SQLITE_ROW && sqlite3_column_bytes(check, 0) != strlen("ok"));
	sqlite3_finalize(check);
	sqlite3_close(db);
	return damaged;
}

void history_db_close(struct history_db *history)
{
	if (!history)
		return;
	for (size_t i = 0; i < QUERIES; i++)
		sqlite3_finalize(history->statements[i]);
	sqlite3_close(history->db);
	free(history->path);
	free(history);
}

int history_db_begin(struct history_db *history, struct error *err)
{
	return execute(history, "BEGIN IMMEDIATE", err);
}

int history_db_commit(struct history_db *history, struct error *err)
{
	return execute(history, "COMMIT", err);
}

/* A drive's hours cannot run backwards, or faster than the clock. */
static bool hours_fit(sqlite3_stmt *find, int column, const struct reading *reading)
{
	if (sqlite3_column_type(find, column + 1) == SQLITE_NULL || isnan(reading_hours(reading)))
		return true;
	double passed = (double)(reading->time_s - sqlite3_column_int64(find, column)) / 3600;
	double gained = reading_hours(reading) - sqlite3_column_double(find, column + 1);
	return gained >= fmin(passed, 0) - READING_HOURS_SLACK &&
	       gained <= fmax(passed, 0) + READING_HOURS_SLACK;
}

/* The twin may not have been read yet in this run. */
static bool was_shared(struct history_db *history, const char *key)
{
	sqlite3_stmt *query = history->statements[SHARED];

	sqlite3_bind_text(query, 1, key, -1, SQLITE_TRANSIENT);
	bool found = sqlite3_step(query) == SQLITE_ROW;
	sqlite3_reset(query);
	return found;
}

int64_t history_db_find(struct history_db *history, const struct reading *reading, bool shared,
			struct error *err)
{
	sqlite3_stmt *find = history->statements[FIND], *insert = history->statements[NEW_DRIVE];

	char key[2 * READING_TEXT_BYTES];
	int64_t drive = 0;
	int status;

	reading_key(reading, key);
	bool doubtful = reading->place[0] &&
			(shared || reading_serial_is_weak(reading) || was_shared(history, key));
	sqlite3_bind_text(find, 1, key, -1, SQLITE_TRANSIENT);
	sqlite3_bind_text(find, 2, doubtful ? reading->place : "", -1, SQLITE_TRANSIENT);
	sqlite3_bind_int64(find, 3, reading->time_s);
	while ((status = sqlite3_step(find)) == SQLITE_ROW && !drive)
		if (!reading->place[0] ||
		    (hours_fit(find, 1, reading) && hours_fit(find, 3, reading)))
			drive = sqlite3_column_int64(find, 0);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		drive = fail_sql(history, err);
	sqlite3_reset(find);
	if (drive)
		return drive;
	sqlite3_bind_text(insert, 1, key, -1, SQLITE_TRANSIENT);
	sqlite3_bind_text(insert, 2, doubtful ? reading->place : "", -1, SQLITE_TRANSIENT);
	sqlite3_bind_text(insert, 3, reading->model, -1, SQLITE_TRANSIENT);
	sqlite3_bind_text(insert, 4, reading->serial, -1, SQLITE_TRANSIENT);
	sqlite3_bind_int(insert, 5, (int)reading->kind);
	return finish(history, insert, err) < 0 ? -1 : sqlite3_last_insert_rowid(history->db);
}

int history_db_add(struct history_db *history, int64_t drive, const struct reading *reading,
		   bool *is_new, struct error *err)
{
	sqlite3_stmt *add = history->statements[ADD], *failure = history->statements[FAIL];
	int length = 0;
	for (size_t i = 0; i < reading->count; i++)
		length += snprintf(history->text + length, sizeof(history->text) - (size_t)length,
				   "%s%s=%.17g", i ? " " : "", reading->values[i].name,
				   reading->values[i].value);
	sqlite3_bind_int64(add, 1, drive);
	sqlite3_bind_int64(add, 2, reading->time_s);
	sqlite3_bind_double(add, 3, reading_hours(reading)); /* NaN is stored as NULL */
	sqlite3_bind_text(add, 4, history->text, length, SQLITE_STATIC);
	if (finish(history, add, err) < 0)
		return -1;
	*is_new = sqlite3_changes(history->db) > 0;
	sqlite3_bind_int64(failure, 1, drive);
	sqlite3_bind_int64(failure, 2, reading->time_s);
	sqlite3_bind_int(failure, 3, *is_new);
	return reading->failed ? finish(history, failure, err) : 0;
}

int history_db_thin(struct history_db *history, int64_t drive, struct error *err)
{
	sqlite3_bind_int64(history->statements[THIN], 1, drive);
	return finish(history, history->statements[THIN], err);
}

static const struct reading *reading_in(struct history_db *history, sqlite3_stmt *row)
{
	struct reading *reading = &history->reading;
	char *rest = history->text;

	reading->time_s = sqlite3_column_int64(row, 0);
	reading_set_text(reading->model, sql_column_text(row, 1));
	reading_set_text(reading->serial, sql_column_text(row, 2));
	reading->kind = (enum drive_kind)(sqlite3_column_int(row, 3) & 3);
	reading->failed = sqlite3_column_int(row, 5);
	reading->retired = sqlite3_column_int(row, 6);
	reading->count = 0;
	snprintf(history->text, sizeof(history->text), "%s", sql_column_text(row, 4));
	for (char *value; (value = strsep(&rest, " "));) {
		const char *name = strsep(&value, "=");

		if (value)
			reading_set(reading, name, strtod(value, NULL));
	}
	return reading;
}

int history_db_each_day(struct history_db *history, int64_t drive, int64_t since_s,
			reading_fn *on_reading, void *context, struct error *err)
{
	sqlite3_stmt *days = history->statements[DAYS];
	int result = 0, status = SQLITE_DONE;

	sqlite3_bind_int64(days, 1, drive);
	sqlite3_bind_int64(days, 2, drive ? drive : INT64_MAX);
	sqlite3_bind_int64(days, 3, since_s);
	while (result == 0 && (status = sqlite3_step(days)) == SQLITE_ROW)
		result = on_reading(context, reading_in(history, days), err);
	if (result == 0 && status != SQLITE_DONE)
		result = fail_sql(history, err);
	sqlite3_reset(days);
	return result;
}

/* The export shows a failure on a reading, so there must be one near enough to stand for it. */
static int check_failure_date(struct history_db *history, const char *serial, int64_t time_s,
			      struct error *err)
{
	sqlite3_stmt *span = history->statements[SPAN];

	sqlite3_bind_text(span, 1, serial, -1, SQLITE_TRANSIENT);
	bool known =
		sqlite3_step(span) == SQLITE_ROW && sqlite3_column_type(span, 0) != SQLITE_NULL;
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
	sqlite3_stmt *mark = history->statements[MARK];

	if (time_s && strcmp(state, "failed") == 0 &&
	    check_failure_date(history, serial, time_s, err) < 0)
		return -1;
	sqlite3_bind_text(mark, 1, serial, -1, SQLITE_TRANSIENT);
	sqlite3_bind_text(mark, 2, state, -1, SQLITE_TRANSIENT);
	sqlite3_bind_int64(mark, 3, time_s);
	if (finish(history, mark, err) < 0)
		return -1;
	return sqlite3_changes(history->db)
		       ? 0
		       : fail(err,
			      "no drive has the serial number \"%s\"; `blkcast smart export` shows them",
			      serial);
}
