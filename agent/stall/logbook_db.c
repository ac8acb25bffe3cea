#include "agent/stall/logbook_db.h"

#include <fcntl.h>

#include "agent/stall/stall_json.h"
#include "base/sql.h"
#include "base/units.h"

#define LOCK_PATIENCE_MS 3000

static const char *const steps[] = {
	"CREATE TABLE stalls (id INTEGER PRIMARY KEY, json TEXT NOT NULL);"
	"CREATE TABLE events (id INTEGER PRIMARY KEY, json TEXT NOT NULL);"
	"PRAGMA user_version = 1",
};

static const struct sql_schema schema = {steps, COUNT_OF(steps)};

/* A row's number stays far from overflow, whatever the file holds. */
#define STATEMENTS(table)                                                                    \
	{                                                                                    \
		"SELECT id, json FROM " table " WHERE id BETWEEN 1 AND 1 << 60 ORDER BY id", \
			"REPLACE INTO " table " VALUES (?1, ?2)",                            \
			"DELETE FROM " table " WHERE id > ?1 AND id < ?2"                    \
	}

static const struct {
	const char *read, *put, *drop_between;
} statements[RECORD_KINDS] = {STATEMENTS("stalls"), STATEMENTS("events")};

/* Returns its version. */
static int open_file(struct sql *sql, const char *path, bool create, struct error *err)
{
	if (sql_open(sql, path, create, err) < 0)
		return -1;
	sqlite3_busy_timeout(sql->db, LOCK_PATIENCE_MS);
	return sql_version(sql, schema, err);
}

static void end_abandoned(struct record *record)
{
	json_object *stall = json_tokener_parse(record->text);
	struct record ended;

	if (!stall)
		return;
	stall_json_cut_short(stall, "the agent was killed");
	if (record_parse(&ended, RECORD_STALL, json_object_to_json_string(stall))) {
		record_free(record);
		*record = ended;
	}
	json_object_put(stall);
}

static int read_rows(struct sql *sql, enum record_kind kind, bool is_live, struct record_list *list,
		     struct error *err)
{
	sqlite3_stmt *rows = sql_query(sql, statements[kind].read, "");
	int64_t last = 0;
	int more;

	while ((more = sql_row(sql, rows, err)) > 0) {
		int64_t row = sqlite3_column_int64(rows, 0);
		struct record record;

		/* A damaged file may give its rows in any order. */
		if (row <= last || !record_parse(&record, kind, sql_column_text(rows, 1)))
			continue;
		bool abandoned = record.open && !is_live;
		if (abandoned)
			end_abandoned(&record);
		record.order = last = row;
		record.saved_version = 1;
		record.version = abandoned ? 2 : 1;
		if (!record_list_add(list, record))
			return fail_no_memory(err);
	}
	return more;
}

int logbook_db_read(const char *path, enum record_kind kind, bool is_live, struct record_list *list,
		    struct error *err)
{
	struct sql sql;
	int result = open_file(&sql, path, false, err);

	if (result > 0)
		result = read_rows(&sql, kind, is_live, list, err);
	sql_close(&sql);
	return result;
}

/* The rows to drop are those in the gaps between the records that are left. */
static int drop_rows(struct sql *sql, enum record_kind kind, const struct record_list *list,
		     int64_t first_row, struct error *err)
{
	int64_t before = 0;

	for (size_t i = 0; i <= list->count; i++) {
		int64_t row = i < list->count ? list->records[i].order + first_row : INT64_MAX;

		if (row > before + 1 &&
		    sql_change(sql,
			       sql_query(sql, statements[kind].drop_between, "ii", before, row),
			       err) < 0)
			return -1;
		before = row;
	}
	return 0;
}

static int put_rows(struct sql *sql, enum record_kind kind, const struct record_list *list,
		    int64_t first_row, struct error *err)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct record *record = &list->records[i];

		if (record->text && sql_change(sql,
					       sql_query(sql, statements[kind].put, "it",
							 record->order + first_row, record->text),
					       err) < 0)
			return -1;
	}
	return 0;
}

static int write_changes(struct sql *sql, int version, const struct logbook_changes *changes,
			 const int64_t first_rows[RECORD_KINDS], struct error *err)
{
	/* So that the file shrinks when rows are dropped. It takes effect only in a new one. */
	if (version < schema.version && (sql_execute(sql, "PRAGMA auto_vacuum = FULL", err) < 0 ||
					 sql_migrate(sql, schema, err) < 0))
		return -1;
	if (sql_execute(sql, "BEGIN IMMEDIATE", err) < 0)
		return -1;
	for (size_t kind = 0; kind < RECORD_KINDS; kind++)
		if ((changes->has_drops[kind] &&
		     drop_rows(sql, kind, &changes->lists[kind], first_rows[kind], err) < 0) ||
		    put_rows(sql, kind, &changes->lists[kind], first_rows[kind], err) < 0)
			return -1;
	return sql_execute(sql, "COMMIT", err);
}

int logbook_db_write(const char *path, const struct logbook_changes *changes,
		     const int64_t first_rows[RECORD_KINDS], struct error *err)
{
	struct sql sql;
	int version = open_file(&sql, path, true, err);
	int result = version < 0 ? -1 : write_changes(&sql, version, changes, first_rows, err);

	sql_close(&sql);
	return result;
}

void logbook_db_set_live(int folder)
{
	fcntl(folder, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

bool logbook_db_is_live(int folder)
{
	struct flock lock = {.l_type = F_WRLCK};

	return fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
