#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "tools/smart/smart.h"

#define MAX_COLUMNS 1024

static const struct usage_text usage = {
	"blkcast smart export",
	"[--state-dir DIR]",
	"Prints the history as Backblaze CSV: a row for each drive and day, from that day's last\n"
	"reading. Exports from many hosts can be imported into one history.",
};

struct header {
	char names[MAX_COLUMNS][READING_NAME_BYTES]; /* sorted */
	size_t count;
};

static int by_name(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static const char *find_column(const struct header *columns, const char *name)
{
	return bsearch(name, columns->names, columns->count, READING_NAME_BYTES, by_name);
}

static int note_columns(void *context, const struct reading *reading, struct error *err)
{
	struct header *columns = context;

	for (size_t i = 0; i < reading->count; i++) {
		if (find_column(columns, reading->values[i].name))
			continue;
		if (columns->count == MAX_COLUMNS)
			return fail(err, "the history has over %d kinds of value", MAX_COLUMNS);
		memcpy(columns->names[columns->count++], reading->values[i].name,
		       READING_NAME_BYTES);
		qsort(columns->names, columns->count, READING_NAME_BYTES, by_name);
	}
	return 0;
}

static int print_row(void *context, const struct reading *reading, struct error *err)
{
	const struct header *columns = context;
	const double *cells[MAX_COLUMNS] = {0};

	for (size_t i = 0; i < reading->count; i++) {
		const char *column = find_column(columns, reading->values[i].name);

		if (column)
			cells[(column - columns->names[0]) / READING_NAME_BYTES] =
				&reading->values[i].value;
	}
	fputs(format_date(reading->time_s).text, stdout);
	smart_print_text(reading->serial);
	smart_print_text(reading->model);
	printf(",%d", reading->failed);
	for (size_t i = 0; i < columns->count; i++)
		if (cells[i])
			printf(",%.17g", *cells[i]);
		else
			putchar(',');
	putchar('\n');
	return 0;
}

int smart_export(int argc, char **argv)
{
	const char *state_dir = DEFAULT_STATE_DIR;
	const struct option_row table[] = {STATE_DIR_OPTION_ROW(state_dir), {0}};
	struct header columns = {.count = 0};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	struct history_db *archive = smart_open_history(state_dir, false, &err);
	int result =
		archive ? history_db_each_day(archive, 0, 0, note_columns, &columns, &err) : -1;
	if (result == 0) {
		fputs("date,serial_number,model,failure", stdout);
		for (size_t i = 0; i < columns.count; i++)
			printf(",%s", columns.names[i]);
		putchar('\n');
		result = history_db_each_day(archive, 0, 0, print_row, &columns, &err);
	}
	history_db_close(archive);
	return command_exit(result, &err);
}
