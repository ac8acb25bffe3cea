/* Shorthand for reading SQLite's rows. */
#ifndef BASE_SQL_H
#define BASE_SQL_H

#include <sqlite3.h>

/* Returns "" for a NULL. The text is valid until the statement is stepped or reset. */
static inline const char *sql_column_text(sqlite3_stmt *row, int column)
{
	const unsigned char *text = sqlite3_column_text(row, column);

	return text ? (const char *)text : "";
}

#endif
