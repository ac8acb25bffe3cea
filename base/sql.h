/* A SQLite file in the state directory, for one thread at a time. */
#ifndef BASE_SQL_H
#define BASE_SQL_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define SQL_MAX_STATEMENTS 32

struct sql {
	sqlite3 *db;
	char *path;
	struct {
		const char *text;
		sqlite3_stmt *statement;
	} prepared[SQL_MAX_STATEMENTS];
};

/* A file that may not be written is opened for reading. Close it even after a failure. */
int sql_open(struct sql *sql, const char *path, bool create, struct error *err);
void sql_close(struct sql *sql);

/* Each step brings a file from that version to the next, and ends by setting user_version. */
struct sql_schema {
	const char *const *steps;
	int version;
};

/* 0 for a new file. It fails for one that is newer than the schema. */
int sql_version(struct sql *sql, struct sql_schema schema, struct error *err);
int sql_migrate(struct sql *sql, struct sql_schema schema, struct error *err);

int sql_execute(struct sql *sql, const char *text, struct error *err);

/*
 * Starts a statement, which is prepared once, so `text` must be a literal. `types` has a letter for
 * each parameter: `i` for an int64_t, `d` for a double, `t` for text that outlives the rows.
 * Returns NULL on failure, which the two calls below accept.
 */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);

/* Returns 1 for a row, after which the caller resets the statement unless it asks again; or 0. */
int sql_row(struct sql *sql, sqlite3_stmt *statement, struct error *err);

/* For a statement that returns no rows. Returns how many it changed. */
int sql_change(struct sql *sql, sqlite3_stmt *statement, struct error *err);

/* As against being locked, full, missing or on a failing disk. It reads the whole file. */
bool sql_is_damaged(const char *path);

/* Returns "" for a NULL. The text is valid until the statement is stepped or reset. */
static inline const char *sql_column_text(sqlite3_stmt *row, int column)
{
	const unsigned char *text = sqlite3_column_text(row, column);

	return text ? (const char *)text : "";
}

#endif
