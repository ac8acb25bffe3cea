#include "model/peers/history.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/date.h"
#include "base/table.h"
#include "model/peers/drive_model.h"

/* As seconds, this is past the year 5000. As milliseconds, it is in 1973. */
#define LEAST_MILLISECONDS 1e11

enum { TIME, HOST, DISK, BYTES, LATENCY, MODEL, IOS, READ_SHARE };

static const struct table_column columns[] = {
	{"time", true},	      {"host", true},	{"disk", true},	      {"bytes_per_s", true},
	{"latency_ns", true}, {"model", false}, {"ios_per_s", false}, {"read_share", false},
};

/* A fraction of a second is rounded up, so that no finding is dated before a row that led to it. */
static int read_time(const char *text, uint32_t *time_s, struct error *err)
{
	double number;
	int64_t date_s;

	if (parse_number(text, &number)) {
		/* A spreadsheet's 1.65815E+09. Programs that write a small e drop only zeros. */
		if (strchr(text, 'E') && strcspn(text, "E") < strlen("1.658149215"))
			return fail(err,
				    "time is \"%.40s\", which has lost digits; save it in full",
				    text);
		number = ceil(number < LEAST_MILLISECONDS ? number : number / 1000);
	} else if (parse_date(text, &date_s)) {
		number = (double)date_s;
	} else {
		number = INFINITY;
	}
	if (number > UINT32_MAX)
		return fail(
			err,
			"time is \"%.40s\", expected seconds or milliseconds since 1970, or a time such as 2026-01-31 14:00:00",
			text);
	*time_s = (uint32_t)number;
	return 0;
}

/* Prometheus gives NaN or Inf for the latency of no I/O. The rest are other tools' blanks. */
static bool is_missing(const char *text)
{
	static const char *const words[] = {"",	  "nan", "-nan", "inf",	 "+inf", "-inf",
					    "na", "n/a", "#n/a", "null", "none", "-"};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcasecmp(text, words[i]) == 0)
			return true;
	return false;
}

static int read_figure(const char *const *cells, size_t column, float *figure, struct error *err)
{
	double number = NAN;

	if (*cells[column] && !parse_number(cells[column], &number)) {
		if (!is_missing(cells[column]))
			return fail(
				err,
				"%s is \"%.40s\", expected a number from 0 to 1e18 such as 1234.5, or nothing",
				columns[column].name, cells[column]);
		number = NAN;
	}
	if (column == READ_SHARE && number > 1)
		return fail(err, "read_share is \"%.40s\", expected 0 to 1", cells[column]);
	*figure = (float)number;
	return 0;
}

static int compare_groups(const struct fleet_disk *a, const struct fleet_disk *b)
{
	int order = strcmp(a->host, b->host);

	return order ? order : strcmp(a->model, b->model);
}

static int compare_disks(const void *left, const void *right)
{
	const struct fleet_disk *a = left, *b = right;
	int order = compare_groups(a, b);

	return order ? order : strcmp(a->name, b->name);
}

/* NULL if memory runs out, which leaves `items` as it was. */
static void *with_room(void *items, size_t count, size_t *room, size_t item_bytes)
{
	if (count < *room)
		return items;
	items = reallocarray(items, 2 * count + 64, item_bytes);
	if (items)
		*room = 2 * count + 64;
	return items;
}

static int add_disk(struct fleet_history *history, const char *const *cells, struct error *err)
{
	static const size_t named[] = {HOST, MODEL, DISK};
	size_t bytes = sizeof(struct fleet_disk);

	for (size_t i = 0; i < COUNT_OF(named); i++) {
		size_t length = strlen(cells[named[i]]);

		if (!length && named[i] != MODEL)
			return fail(err, "%s is empty", columns[named[i]].name);
		if (length > FLEET_MAX_NAME_BYTES)
			return fail(err, "%s is over the limit of %d bytes", columns[named[i]].name,
				    FLEET_MAX_NAME_BYTES);
		bytes += length + 1;
	}
	if (history->disk_count == FLEET_MAX_DISKS)
		return fail(err, "over the limit of %d disks; give fewer hosts at a time",
			    FLEET_MAX_DISKS);
	struct fleet_disk **disks = with_room(history->disks, history->disk_count,
					      &history->disk_room, sizeof(struct fleet_disk *));
	if (!disks)
		return fail_no_memory(err);
	history->disks = disks;

	struct fleet_disk *disk = malloc(bytes);
	if (!disk)
		return fail_no_memory(err);
	char *host = (char *)(disk + 1), *model = stpcpy(host, cells[HOST]) + 1;
	char *name = stpcpy(model, cells[MODEL]) + 1;
	stpcpy(name, cells[DISK]);
	*disk = (struct fleet_disk){host, model, name, *model && !drive_model_names_hardware(model),
				    .index = (uint32_t)history->disk_count};
	if (!tsearch(disk, &history->by_name, compare_disks)) {
		free(disk);
		return fail_no_memory(err);
	}
	disks[history->disk_count++] = disk;
	return 0;
}

static int take_row(void *context, const char *const *cells, struct error *err)
{
	struct fleet_history *history = context;
	struct fleet_row row;

	/* Files that were joined with cat repeat their header. */
	if (strcasecmp(cells[TIME], "time") == 0 && strcasecmp(cells[HOST], "host") == 0)
		return 0;
	if (read_time(cells[TIME], &row.time_s, err) < 0 ||
	    read_figure(cells, BYTES, &row.sample.bytes_per_s, err) < 0 ||
	    read_figure(cells, LATENCY, &row.sample.latency_ns, err) < 0 ||
	    read_figure(cells, IOS, &row.sample.ios_per_s, err) < 0 ||
	    read_figure(cells, READ_SHARE, &row.sample.read_share, err) < 0)
		return -1;
	struct fleet_disk key = {cells[HOST], cells[MODEL], cells[DISK]};
	struct fleet_disk *const *known = tfind(&key, &history->by_name, compare_disks);

	row.disk = known ? (*known)->index : (uint32_t)history->disk_count;
	if (!known && add_disk(history, cells, err) < 0)
		return -1;
	if (history->row_count == FLEET_MAX_ROWS)
		return fail(err, "over the limit of %d rows; give fewer hosts at a time",
			    FLEET_MAX_ROWS);
	struct fleet_row *rows =
		with_room(history->rows, history->row_count, &history->row_room, sizeof(row));
	if (!rows)
		return fail_no_memory(err);
	history->rows = rows;
	rows[history->row_count++] = row;
	return 0;
}

int fleet_history_read(struct fleet_history *history, const char *path, struct error *err)
{
	return table_read(path, columns, COUNT_OF(columns), take_row, history, err);
}

static int compare_disk_pointers(const void *left, const void *right)
{
	return compare_disks(*(struct fleet_disk *const *)left, *(struct fleet_disk *const *)right);
}

/* A total order, so that the order of the files' rows cannot change even a rounding. */
static int compare_rows(const void *left, const void *right, void *context)
{
	struct fleet_disk *const *disks = context;
	const struct fleet_row *a = left, *b = right;

	if (disks[a->disk]->group != disks[b->disk]->group)
		return a->disk < b->disk ? -1 : 1;
	if (a->time_s != b->time_s)
		return a->time_s < b->time_s ? -1 : 1;
	if (a->disk != b->disk)
		return a->disk < b->disk ? -1 : 1;
	const unsigned char *first = (const void *)&a->sample, *second = (const void *)&b->sample;
	return memcmp(first, second, sizeof(a->sample));
}

int fleet_history_sort(struct fleet_history *history, struct error *err)
{
	struct fleet_disk **disks = history->disks;

	if (!history->row_count)
		return 0;
	uint32_t *new_index = calloc(history->disk_count, sizeof(*new_index));
	if (!new_index)
		return fail_no_memory(err);
	qsort(disks, history->disk_count, sizeof(struct fleet_disk *), compare_disk_pointers);
	for (uint32_t i = 0, group = 0; i < history->disk_count; i++) {
		group += i && compare_groups(disks[i - 1], disks[i]) != 0;
		new_index[disks[i]->index] = i;
		disks[i]->index = i;
		disks[i]->group = group;
	}
	for (size_t i = 0; i < history->row_count; i++)
		history->rows[i].disk = new_index[history->rows[i].disk];
	free(new_index);
	qsort_r(history->rows, history->row_count, sizeof(*history->rows), compare_rows, disks);
	return 0;
}

void fleet_history_free(struct fleet_history *history)
{
	tdestroy(history->by_name, free);
	free(history->disks);
	free(history->rows);
	*history = (struct fleet_history){0};
}
