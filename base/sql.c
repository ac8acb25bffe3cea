#include "base/sql.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail_sql(const struct sql *sql, struct error *err)
{
	return fail(err, "%s: %s", sql->path, sqlite3_errmsg(sql->db));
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
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);

	pthread_once(&once, register_vfs);
	return sqlite3_open_v2(path, db, flags, "blkcast");
}

int sql_open(struct sql *sql, const char *path, bool create, struct error *err)
{
	*sql = (struct sql){.path = strdup(path)};
	if (!sql->path)
		return fail_no_memory(err);
	if (open_database(path, create, &sql->db) != SQLITE_OK)
		return fail_sql(sql, err);
	/* Root opens it too, and the agent's user could have written anything in it. */
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	return 0;
}

void sql_close(struct sql *sql)
{
	for (size_t i = 0; i < SQL_MAX_STATEMENTS; i++)
		sqlite3_finalize(sql->prepared[i].statement);
	sqlite3_close(sql->db);
	free(sql->path);
}

int sql_execute(struct sql *sql, const char *text, struct error *err)
{
	return sqlite3_exec(sql->db, text, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail_sql(sql, err);
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
	for (size_t i = 0; i < SQL_MAX_STATEMENTS; i++) {
		sqlite3_stmt **statement = &sql->prepared[i].statement;

		if (!*statement) {
			sql->prepared[i].text = text;
			sqlite3_prepare_v2(sql->db, text, -1, statement, NULL);
		}
		if (sql->prepared[i].text == text)
			return *statement;
	}
	return NULL;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
	sqlite3_stmt *statement = prepare(sql, text);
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

int sql_row(struct sql *sql, sqlite3_stmt *statement, struct error *err)
{
	int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (status == SQLITE_ROW)
		return 1;
	int result = status == SQLITE_DONE ? 0 : fail_sql(sql, err);
	sqlite3_reset(statement);
	return result;
}

int sql_change(struct sql *sql, sqlite3_stmt *statement, struct error *err)
{
	return sql_row(sql, statement, err) < 0 ? -1 : sqlite3_changes(sql->db);
}

int sql_version(struct sql *sql, struct sql_schema schema, struct error *err)
{
	sqlite3_stmt *query = sql_query(sql, "PRAGMA user_version", "");

	if (sql_row(sql, query, err) < 0)
		return -1;
	int version = sqlite3_column_int(query, 0);
	sqlite3_reset(query);
	if (version >= 0 && version <= schema.version)
		return version;
	return fail(err,
		    "%s: its schema is version %d, and this blkcast reads up to %d; upgrade it",
		    sql->path, version, schema.version);
}

int sql_migrate(struct sql *sql, struct sql_schema schema, struct error *err)
{
	if (sql_execute(sql, "BEGIN IMMEDIATE", err) < 0)
		return -1;
	/* Another process may have got the lock first. */
	int version = sql_version(sql, schema, err);
	while (version >= 0 && version < schema.version)
		version = sql_execute(sql, schema.steps[version], err) < 0 ? -1 : version + 1;
	return version < 0 ? -1 : sql_execute(sql, "COMMIT", err);
}

bool sql_is_damaged(const char *path)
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
