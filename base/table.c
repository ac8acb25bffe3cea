#include "base/table.h"

#include <assert.h>
#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"

#define MAX_TITLE_LINES 50
#define MAX_IDLE_LINES 1000000 /* in a row with no data: ends a bomb of compressed newlines */
#define BLOCK_BYTES 32768

static const char separators[] = ",;\t|";

struct table {
	const struct table_column *columns; /* NULL for a log */
	size_t count;
	table_row_fn *on_row; /* one of the two is set */
	table_whole_fn *on_whole_row;
	table_other_fn *on_other;
	bool is_other;
	void *context;

	struct csv_parser parser;
	size_t line_number, idle_lines;
	size_t line_length;
	char line[TABLE_MAX_LINE_BYTES + 1];
	bool after_cr;

	/* The current line, cut up. A cell's terminator takes the place of its separator. */
	size_t cell_count, text_length;
	const char *cells[TABLE_MAX_LINE_BYTES + 1];
	char text[TABLE_MAX_LINE_BYTES + 2];

	size_t width; /* cells in the header; 0 until it is found */
	size_t position[TABLE_MAX_WANTED];
	const char *names[TABLE_MAX_COLUMNS];
	char name_text[TABLE_MAX_LINE_BYTES + 2];
	size_t nearest_found; /* in the line most like a header so far */
	struct error nearest;
};

static void on_cell(void *cell, size_t length, void *context)
{
	struct table *table = context;
	const char *start = cell;
	char *copy = table->text + table->text_length;

	for (; length && *start == ' '; length--)
		start++;
	while (length && start[length - 1] == ' ')
		length--;
	if (length)
		memcpy(copy, start, length);
	copy[length] = '\0';
	table->text_length += length + 1;
	table->cells[table->cell_count++] = copy;
}

static int is_space(unsigned char c)
{
	return c == ' ';
}

static bool split_line(struct table *table)
{
	table->cell_count = table->text_length = 0;
	size_t used =
		csv_parse(&table->parser, table->line, table->line_length, on_cell, NULL, table);

	/* Strict only here: a stray quote is harmless, but an open one swallows the next cells. */
	csv_set_opts(&table->parser, CSV_STRICT | CSV_STRICT_FINI);
	bool closed = csv_fini(&table->parser, on_cell, NULL, table) == 0;
	csv_set_opts(&table->parser, 0);
	csv_fini(&table->parser, NULL, NULL, NULL);
	return closed && used == table->line_length;
}

/* "Issue NS" and "issue-ns" are issue_ns. */
static bool same_name(const char *cell, const char *name)
{
	for (; *cell && *name; cell++, name++)
		if (tolower((unsigned char)*cell) != *name &&
		    !(*name == '_' && strchr(" -", *cell)))
			return false;
	return !*cell && !*name;
}

static void keep_names(struct table *table)
{
	for (size_t i = 0; i < table->text_length; i++)
		table->name_text[i] = (char)(table->text[i] == ' ' || table->text[i] == '-'
						     ? '_'
						     : tolower((unsigned char)table->text[i]));
	for (size_t i = 0; i < table->width; i++)
		table->names[i] = table->name_text + (table->cells[i] - table->text);
}

/* Takes the cells as the header if every required column is among them. */
static int match_header(struct table *table, struct error *err)
{
	const char *missing = NULL, *twice = NULL;
	size_t found = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct table_column *column = &table->columns[i];

		table->position[i] = SIZE_MAX;
		for (size_t at = 0; at < table->cell_count; at++) {
			if (!same_name(table->cells[at], column->name))
				continue;
			if (table->position[i] != SIZE_MAX)
				twice = column->name;
			table->position[i] = at;
			found++;
		}
		if (column->required && table->position[i] == SIZE_MAX && !missing)
			missing = column->name;
	}
	if (!missing) {
		if (table->cell_count > TABLE_MAX_COLUMNS)
			return fail(err, "the header is over the limit of %d columns",
				    TABLE_MAX_COLUMNS);
		table->width = table->cell_count;
		keep_names(table);
		return twice ? fail(err, "the header has two columns named %s", twice) : 0;
	}
	if (found > table->nearest_found) {
		table->nearest_found = found;
		error_format(&table->nearest, "the header on line %zu has no column named %s",
			     table->line_number, missing);
	}
	return 0;
}

static int fail_no_header(const struct table *table, struct error *err)
{
	char names[256] = "";

	if (table->nearest_found)
		return fail(err, "%s", table->nearest.text);
	for (size_t i = 0, length = 0; i < table->count && length < sizeof(names); i++)
		if (table->columns[i].required)
			length += (size_t)snprintf(names + length, sizeof(names) - length, "%s%s",
						   length ? "," : "", table->columns[i].name);
	return fail(err, "%s; expected CSV with the columns %s",
		    table->line_number ? "no header found" : "the file is empty", names);
}

static int seek_header(struct table *table, struct error *err)
{
	for (const char *separator = separators; *separator && !table->width; separator++) {
		csv_set_delim(&table->parser, (unsigned char)*separator);
		if (split_line(table) && match_header(table, err) < 0)
			return -1;
	}
	if (!table->width && table->line_number > MAX_TITLE_LINES)
		return fail_no_header(table, err);
	return 0;
}

static int take_row(struct table *table, struct error *err)
{
	const char *picked[TABLE_MAX_WANTED];

	if (!split_line(table))
		return fail(err, "a quote is not closed on this line");
	size_t filled = table->cell_count;
	while (filled && !table->cells[filled - 1][0])
		filled--;
	if (!filled)
		return 0;
	if (filled > table->width)
		return fail(err, "%zu cells under a header of %zu; is a separator inside a number?",
			    filled, table->width);
	for (size_t i = 0; i < table->count; i++) {
		size_t at = table->position[i];

		if (table->columns[i].required && at >= table->cell_count)
			return fail(err, "the row ends before its %s; is the file cut short?",
				    table->columns[i].name);
		picked[i] = at < filled ? table->cells[at] : "";
	}
	table->idle_lines = 0;
	if (table->on_whole_row)
		return table->on_whole_row(table->context, picked,
					   &(struct table_row){filled, table->names, table->cells},
					   err);
	return table->on_row(table->context, picked, err);
}

/* Not any #: a spreadsheet's #VALUE! stands where a number should, and must be refused. */
static bool is_note(const struct table *table)
{
	return table->line[0] == '#' && (table->line_length == 1 || table->line[1] == ' ');
}

static int end_line(struct table *table, struct error *err)
{
	int result = 0;

	table->line_number++;
	if (++table->idle_lines > MAX_IDLE_LINES)
		return fail(err, "more than %d lines in a row hold no data", MAX_IDLE_LINES);
	if (!table->width && table->on_other) {
		table->line[table->line_length] = '\0';
		result = table->on_other(table->context, table->line, err);
		table->is_other |= result != 0;
		table->idle_lines = result ? 0 : table->idle_lines;
	}
	if (table->is_other)
		result = result < 0 ? -1 : 0;
	else if (!table->width)
		result = seek_header(table, err);
	else if (table->line_length && !is_note(table))
		result = take_row(table, err);
	table->line_length = 0;
	return result;
}

static int take_text(struct table *table, const char *text, size_t length, struct error *err)
{
	for (size_t i = 0; i < length; i++) {
		char c = text[i];
		bool second_half = table->after_cr && c == '\n';

		table->after_cr = c == '\r';
		if (c == '\r' || c == '\n') {
			if (!second_half && end_line(table, err) < 0)
				return -1;
		} else if (!c && !table->columns) {
			if (!table->line_length)
				continue;
			if (end_line(table, err) < 0)
				return -1;
			table->line_number--;
		} else if (c && table->line_length < TABLE_MAX_LINE_BYTES) {
			table->line[table->line_length++] = c;
		} else {
			table->line_number++;
			return c ? fail(err, "the line is longer than %d bytes",
					TABLE_MAX_LINE_BYTES)
				 : fail(err, "a zero byte; this is not CSV text");
		}
	}
	return 0;
}

/* Converts what it can, and leaves in `left` the bytes of a character that the block cut in two. */
static int take_utf16(struct table *table, iconv_t decoder, char *block, size_t *left,
		      struct error *err)
{
	char text[2 * BLOCK_BYTES], *from = block, *to = text;
	size_t room = sizeof(text);

	if (iconv(decoder, &from, left, &to, &room) == (size_t)-1 && errno != EINVAL)
		return fail(err, "the UTF-16 text is damaged");
	memmove(block, from, *left);
	return take_text(table, text, (size_t)(to - text), err);
}

static int take_input(struct table *table, struct input *in, struct error *err)
{
	char block[BLOCK_BYTES];
	ssize_t got = input_read(in, block, sizeof(block), err);
	bool wide = got >= 2 &&
		    (memcmp(block, "\xff\xfe", 2) == 0 || memcmp(block, "\xfe\xff", 2) == 0);
	size_t mark = got >= 3 && memcmp(block, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, left = 0;
	iconv_t decoder = wide ? iconv_open("UTF-8", "UTF-16") : NULL;

	if ((intptr_t)decoder == -1)
		return fail(err, "cannot decode UTF-16: %m");
	for (; got > 0; got = input_read(in, block + left, sizeof(block) - left, err), mark = 0) {
		left += wide ? (size_t)got : 0;
		if (wide ? take_utf16(table, decoder, block, &left, err)
			 : take_text(table, block + mark, (size_t)got - mark, err))
			break;
	}
	if (wide)
		iconv_close(decoder);
	if (got != 0 || (table->line_length && end_line(table, err) < 0))
		return -1;
	return table->width || table->is_other ? 0 : fail_no_header(table, err);
}

static int read_members(struct table *table, const char *path, struct error *err)
{
	struct input *in = input_open(path, err);
	int result = in ? 1 : -1;

	if (in && table->on_whole_row)
		input_allow_several(in);
	while (result > 0) {
		table->width = table->line_number = table->nearest_found = 0;
		table->after_cr = false;
		result = take_input(table, in, err) < 0 ? -1 : input_next(in, err);
	}
	if (result < 0) {
		const char *member = in ? input_member(in) : NULL;
		char line[24] = "";

		if (table->width || (table->is_other && table->line_number))
			snprintf(line, sizeof(line), ":%zu", table->line_number);
		error_prefix(err, "%s%s%s%s", path, member ? "/" : "", member ? member : "", line);
	}
	input_close(in);
	return result;
}

static int read_table(const char *path, const struct table_column *columns, size_t count,
		      table_row_fn *on_row, table_whole_fn *on_whole_row, table_other_fn *on_other,
		      void *context, struct error *err)
{
	assert(count <= TABLE_MAX_WANTED);
	struct table *table = calloc(1, sizeof(*table));
	if (!table)
		return fail_no_memory(err);
	table->columns = columns;
	table->count = count;
	table->on_row = on_row;
	table->on_whole_row = on_whole_row;
	table->on_other = on_other;
	table->is_other = !columns;
	table->context = context;
	csv_init(&table->parser, 0);
	csv_set_space_func(&table->parser, is_space);
	int result = read_members(table, path, err);
	csv_free(&table->parser);
	free(table);
	return result;
}

int table_read(const char *path, const struct table_column *columns, size_t count,
	       table_row_fn *on_row, void *context, struct error *err)
{
	return read_table(path, columns, count, on_row, NULL, NULL, context, err);
}

int table_read_or(const char *path, const struct table_column *columns, size_t count,
		  table_row_fn *on_row, table_other_fn *on_other, void *context, struct error *err)
{
	return read_table(path, columns, count, on_row, NULL, on_other, context, err);
}

int table_read_log(const char *path, table_other_fn *on_line, void *context, struct error *err)
{
	return read_table(path, NULL, 0, NULL, NULL, on_line, context, err);
}

int table_read_whole(const char *path, const struct table_column *columns, size_t count,
		     table_whole_fn *on_row, void *context, struct error *err)
{
	return read_table(path, columns, count, NULL, on_row, NULL, context, err);
}
