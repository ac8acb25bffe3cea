#include "agent/smart/history_sql.h"

#include <stdlib.h>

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

static const struct sql_schema schema = {migrations, SCHEMA_VERSION};

static int wait_for_lock(void *context, int tries)
{
	struct history_db *history = context;

	if (history->busy && tries >= BRIEF_WAIT_MS / BUSY_STEP_MS) {
		*history->busy = true;
		return 0;
	}
	if (tries >= SILENT_WAIT_MS / BUSY_STEP_MS && !history->told_of_wait) {
		log_line("waiting for %s, which another process has locked, as an import does",
			 history->sql.path);
		history->told_of_wait = true;
	}
	sqlite3_sleep(BUSY_STEP_MS);
	return 1;
}

static int attach(struct history_db *history, const char *path, struct history_access access,
		  struct error *err)
{
	struct sql *sql = &history->sql;

	if (sql_open(sql, path, access.create, err) < 0)
		return -1;
	history->busy = access.busy;
	sqlite3_busy_handler(sql->db, wait_for_lock, history);
	int version = sql_version(sql, schema, err);
	if (version < 0)
		return -1;
	/* The size affects only a new file. A row of over a quarter of a page takes a page more. */
	if (version < (access.write ? SCHEMA_VERSION : 1) &&
	    (sql_execute(sql, "PRAGMA page_size = 8192", err) < 0 ||
	     sql_migrate(sql, schema, err) < 0))
		return -1;
	/* Daily files add to every drive's last page in turn. This many KiB are taken as needed. */
	return access.write ? sql_execute(sql, "PRAGMA cache_size = -131072", err) : 0;
}

struct history_db *history_db_open(const char *path, struct history_access access,
				   struct error *err)
{
	struct history_db *history = calloc(1, sizeof(*history));

	if ((history ? attach(history, path, access, err) : fail_no_memory(err)) == 0)
		return history;
	history_db_close(history);
	return NULL;
}

void history_db_close(struct history_db *history)
{
	if (history)
		sql_close(&history->sql);
	free(history);
}

int history_db_begin(struct history_db *history, struct error *err)
{
	return sql_execute(&history->sql, "BEGIN IMMEDIATE", err);
}

int history_db_commit(struct history_db *history, struct error *err)
{
	return sql_execute(&history->sql, "COMMIT", err);
}
