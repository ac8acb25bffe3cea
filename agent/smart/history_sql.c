#include "agent/smart/history_sql.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#define SCHEMA_VERSION 2
#define BUSY_STEP_MS 10
#define BRIEF_WAIT_MS 50
#define SILENT_WAIT_MS 2000

/* Each brings the file from that version to the next. */
static const char *const migrations[SCHEMA_VERSION] = {
	"CREATE TABLE drives (id INTEGER PRIMARY KEY, key TEXT NOT NULL, place TEXT NOT NULL,"
	" twin INTEGER NOT NULL, model TEXT NOT NULL, serial TEXT NOT NULL, kind INTEGER NOT NULL,"
	" state TEXT NOT NULL DEFAULT 'active', state_time_s INTEGER);"
	"CREATE INDEX drives_by_key ON drives (key);"
	"CREATE INDEX drives_by_serial ON drives (serial);"
	"CREATE TABLE readings (drive INTEGER NOT NULL REFERENCES drives, time_s INTEGER NOT NULL,"
	" hours REAL, attributes TEXT NOT NULL, PRIMARY KEY (drive, time_s)) WITHOUT ROWID;"
	"PRAGMA user_version = 1",

	"ALTER TABLE drives ADD COLUMN wwn TEXT NOT NULL DEFAULT '';"
	"PRAGMA user_version = 2",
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

static sqlite3_stmt *prepare(struct history_db *history, const char *sql)
{
	for (size_t i = 0; i < HISTORY_MAX_STATEMENTS; i++) {
		sqlite3_stmt **statement = &history->prepared[i].statement;

		if (!*statement) {
			history->prepared[i].sql = sql;
			sqlite3_prepare_v2(history->db, sql, -1, statement, NULL);
		}
		if (history->prepared[i].sql == sql)
			return *statement;
	}
	return NULL;
}

sqlite3_stmt *history_query(struct history_db *history, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = prepare(history, sql);
	va_list values;

	va_start(values, types);
	for (int i = 0; statement && types[i]; i++) {
		if (types[i] == 'i')
			sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t));
		else if (types[i] == 'd')
			sqlite3_bind_double(statement, i + 1, va_arg(values, double));
		else
			sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1,
					  SQLITE_STATIC);
	}
	va_end(values);
	return statement;
}

int history_row(struct history_db *history, sqlite3_stmt *statement, struct error *err)
{
	int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (status == SQLITE_ROW)
		return 1;
	int result = status == SQLITE_DONE ? 0 : fail_sql(history, err);
	sqlite3_reset(statement);
	return result;
}

int history_change(struct history_db *history, sqlite3_stmt *statement, struct error *err)
{
	return history_row(history, statement, err) < 0 ? -1 : sqlite3_changes(history->db);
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
	return sqlite3_open_v2(path, db,
			       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
				       (create ? SQLITE_OPEN_CREATE : 0),
			       "blkcast");
}

static int wait_for_lock(void *context, int tries)
{
	struct history_db *history = context;

	if (history->busy && tries >= BRIEF_WAIT_MS / BUSY_STEP_MS) {
		*history->busy = true;
		return 0;
	}
	if (tries >= SILENT_WAIT_MS / BUSY_STEP_MS && !history->told_of_wait) {
		log_line("waiting for %s, which another process has locked, as an import does",
			 history->path);
		history->told_of_wait = true;
	}
	sqlite3_sleep(BUSY_STEP_MS);
	return 1;
}

static int read_version(struct history_db *history, struct error *err)
{
	sqlite3_stmt *query = history_query(history, "PRAGMA user_version", "");

	if (history_row(history, query, err) < 0)
		return -1;
	int version = sqlite3_column_int(query, 0);
	sqlite3_reset(query);
	if (version >= 0 && version <= SCHEMA_VERSION)
		return version;
	return fail(err,
		    "%s: its schema is version %d, and this blkcast reads up to %d; upgrade it",
		    history->path, version, SCHEMA_VERSION);
}

static int migrate(struct history_db *history, struct error *err)
{
	/* This affects only a new file. A row of over a quarter of a page takes a page more. */
	if (execute(history, "PRAGMA page_size = 8192", err) < 0 ||
	    history_db_begin(history, err) < 0)
		return -1;
	/* Another process may have got the lock first. */
	int version = read_version(history, err);
	while (version >= 0 && version < SCHEMA_VERSION)
		version = execute(history, migrations[version], err) < 0 ? -1 : version + 1;
	return version < 0 ? -1 : history_db_commit(history, err);
}

static int attach(struct history_db *history, struct history_access access, struct error *err)
{
	if (open_database(history->path, access.create, &history->db) != SQLITE_OK)
		return fail_sql(history, err);
	history->busy = access.busy;
	sqlite3_busy_handler(history->db, wait_for_lock, history);
	/* Root opens it too, and the agent's user could have written anything in it. */
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(history->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	int version = read_version(history, err);
	if (version < 0 ||
	    (version < (access.write ? SCHEMA_VERSION : 1) && migrate(history, err) < 0))
		return -1;
	/* Daily files add to every drive's last page in turn. This many KiB are taken as needed. */
	return access.write ? execute(history, "PRAGMA cache_size = -131072", err) : 0;
}

struct history_db *history_db_open(const char *path, struct history_access access,
				   struct error *err)
{
	struct history_db *history = calloc(1, sizeof(*history));

	if (history)
		history->path = strdup(path);
	if ((history && history->path ? attach(history, access, err) : fail_no_memory(err)) == 0)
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
	for (size_t i = 0; i < HISTORY_MAX_STATEMENTS; i++)
		sqlite3_finalize(history->prepared[i].statement);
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
