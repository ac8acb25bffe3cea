#include <stdlib.h>
#include <string.h>

#include "agent/smart/reading_text.h"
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
	char names[MAX_COLUMNS][READING_NAME_BYTES];
	size_t count;
	/* The column of each value of the row before, which this row's most likely shares. */
	size_t recent[READING_MAX_VALUES];
	struct value_pair cells[MAX_COLUMNS];
};

static int by_name(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static bool is_named(const char *name, const struct value_pair *pair)
{
	return memcmp(name, pair->name, pair->name_length) == 0 && !name[pair->name_length];
}

/* `nth` is the value's place in its row. Returns the number of columns if it has none. */
static size_t find_column(struct header *columns, const struct value_pair *pair, size_t nth)
{
	size_t *column = &columns->recent[nth % READING_MAX_VALUES];

	if (*column < columns->count && is_named(columns->names[*column], pair))
		return *column;
	*column = 0;
	while (*column < columns->count && !is_named(columns->names[*column], pair))
		++*column;
	return *column;
}

static int note_columns(void *context, const struct history_day *day, struct error *err)
{
	struct header *columns = context;
	const char *rest = day->values;
	struct value_pair pair;

	for (size_t nth = 0; values_next(&rest, &pair); nth++) {
		if (find_column(columns, &pair, nth) < columns->count)
			continue;
		if (columns->count == MAX_COLUMNS)
			return fail(err, "the history has over %d kinds of value", MAX_COLUMNS);
		memcpy(columns->names[columns->count++], pair.name, pair.name_length);
	}
	return 0;
}

/* The values are stored as they are to be printed. */
static int print_row(void *context, const struct history_day *day, struct error *err)
{
	struct header *columns = context;
	struct value_pair pair, *cells = columns->cells;
	const char *rest = day->values;

	for (size_t nth = 0; values_next(&rest, &pair); nth++)
		cells[find_column(columns, &pair, nth)] = pair;
	fputs(format_date(day->time_s).text, stdout);
	smart_print_text(day->serial);
	smart_print_text(day->model);
	fputs(day->failed ? ",1" : ",0", stdout);
	for (size_t i = 0; i < columns->count; i++) {
		putchar_unlocked(',');
		for (size_t at = 0; at < cells[i].value_length; at++)
			putchar_unlocked(cells[i].value[at]);
		cells[i].value_length = 0;
	}
	putchar('\n');
	return 0;
}

static int print_history(struct history_db *archive, struct error *err)
{
	struct header columns = {.count = 0};

	if (history_db_snapshot(archive, err) < 0 ||
	    history_db_each_day(archive, note_columns, &columns, err) < 0)
		return -1;
	qsort(columns.names, columns.count, READING_NAME_BYTES, by_name);
	fputs("date,serial_number,model,failure", stdout);
	for (size_t i = 0; i < columns.count; i++)
		printf(",%s", columns.names[i]);
	putchar('\n');
	return history_db_each_day(archive, print_row, &columns, err);
}

int smart_export(int argc, char **argv)
{
	const char *state_dir = DEFAULT_STATE_DIR;
	const struct option_row table[] = {STATE_DIR_OPTION_ROW(state_dir), {0}};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	struct history_db *archive = smart_open_history(state_dir, false, &err);
	int result = archive ? print_history(archive, &err) : -1;
	history_db_close(archive);
	return command_exit(result, &err);
}
