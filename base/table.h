/*
 * Reads named columns from a CSV file as people really save one: perhaps compressed, with a byte
 * order mark (UTF-8 or UTF-16), any line ending, commas, semicolons, tabs or bars between cells,
 * columns in any order and letter case, title lines above the header, and empty or "# " rows.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define TABLE_MAX_LINE_BYTES 65536
#define TABLE_MAX_COLUMNS 4096
#define TABLE_MAX_WANTED 64

struct table_column {
	const char *name;
	bool required;
};

/*
 * Gets a row's cells in the order of `columns`, trimmed, with "" for a column that the file lacks.
 * Returns 0, or -1 with a message, to which the file and line are then added.
 */
typedef int table_row_fn(void *context, const char *const *cells, struct error *err);

int table_read(const char *path, const struct table_column *columns, size_t count,
	       table_row_fn *on_row, void *context, struct error *err);

/*
 * Lets a caller read a file that is not CSV. It is called for each line until a header is found.
 * It returns 1 if it recognises the line, and then gets all the remaining lines; 0 if it does not;
 * or -1 with a message.
 */
typedef int table_other_fn(void *context, const char *line, struct error *err);

int table_read_or(const char *path, const struct table_column *columns, size_t count,
		  table_row_fn *on_row, table_other_fn *on_other, void *context, struct error *err);

/*
 * For a log with no header: `on_line` gets every line. The zero bytes that a crash leaves in a log
 * end a line, and are otherwise passed over.
 */
int table_read_log(const char *path, table_other_fn *on_line, void *context, struct error *err);

/* All of a row, under its columns' names in lower case, with underscores for spaces and dashes. */
struct table_row {
	size_t count;
	const char *const *names, *const *cells;
};

typedef int table_whole_fn(void *context, const char *const *cells, const struct table_row *row,
			   struct error *err);

/* The same, for a reader that wants every column. It also takes a zip of several tables. */
int table_read_whole(const char *path, const struct table_column *columns, size_t count,
		     table_whole_fn *on_row, void *context, struct error *err);

#endif
