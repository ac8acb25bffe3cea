#include "bench/nvme/real.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"

#define MAX_TEXT_BYTES (4 << 20)
#define MAX_ROWS 16384
#define MAX_NUMBERS 12

/* A drive's name, and then numbers. */
struct row {
	size_t model;
	double numbers[MAX_NUMBERS];
};

enum { LOAD_IOPS = 1, LOAD_READS = 2, LOAD_WRITES = 7, LOAD_NUMBERS = 12 };
enum { CLIFF_SECOND, CLIFF_MB_PER_S, CLIFF_MEDIA_BYTES, CLIFF_FREE_PERCENT, CLIFF_NUMBERS };

static bool parse_row(char *line, int numbers, struct row *row)
{
	const char *name = strsep(&line, ",");

	for (row->model = 0; row->model < NVME_MODELS; row->model++)
		if (strncmp(nvme_models[row->model].name, name, strlen(name)) == 0)
			break;
	for (int n = 0; n < numbers; n++) {
		char *cell = strsep(&line, ","), *end = cell;

		row->numbers[n] = cell ? strtod(cell, &end) : 0;
		if (end == cell)
			return false;
	}
	return row->model < NVME_MODELS;
}

/* Returns how many there are, or -1. */
static int read_rows(const char *folder, const char *name, int numbers, struct row *rows,
		     struct error *err)
{
	char path[PATH_MAX], *text = calloc(1, MAX_TEXT_BYTES + 1), *rest = text;
	struct error why;
	int count = 0;

	if (!text)
		return fail_no_memory(err);
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	struct input *input = input_open(path, &why);
	if (!input || input_read(input, text, MAX_TEXT_BYTES, &why) < 0)
		count = fail(err, "%s: %s", path, why.text);
	strsep(&rest, "\n");
	while (count >= 0 && count < MAX_ROWS && rest && *rest)
		count = parse_row(strsep(&rest, "\n"), numbers, &rows[count])
				? count + 1
				: fail(err, "%s:%d: expected a known drive and %d numbers", path,
				       count + 2, numbers);
	if (input)
		input_close(input);
	free(text);
	return count;
}

static void add_point(struct real_drive *drive, const double *numbers)
{
	if (drive->point_count == REAL_MAX_POINTS)
		return;
	struct load_point *point = &drive->points[drive->point_count++];

	point->iops = numbers[LOAD_IOPS];
	for (int op = IO_READ; op <= IO_WRITE; op++) {
		const double *us = numbers + (op == IO_READ ? LOAD_READS : LOAD_WRITES);

		point->us[op][FIGURE_MEAN] = us[0];
		point->us[op][FIGURE_P50] = us[1];
		point->us[op][FIGURE_P99] = us[3];
	}
}

/* A drive collects garbage while its free blocks are at the lowest that it lets them fall. */
static void add_writing(struct real_drive *drives, const struct row *rows, int count)
{
	double floors[NVME_MODELS];

	for (size_t m = 0; m < NVME_MODELS; m++)
		floors[m] = INFINITY;
	for (const struct row *row = rows; row < rows + count; row++)
		floors[row->model] = fmin(floors[row->model], row->numbers[CLIFF_FREE_PERCENT]);
	for (const struct row *row = rows + 1; row < rows + count; row++) {
		const double *now = row->numbers, *before = row[-1].numbers;
		struct real_writing *writing =
			&drives[row->model]
				 .writing[now[CLIFF_FREE_PERCENT] <= floors[row->model] + 1];

		if (row->model != row[-1].model || now[CLIFF_SECOND] != before[CLIFF_SECOND] + 1)
			continue;
		writing->seconds++;
		writing->host_bytes += 1e6 * now[CLIFF_MB_PER_S];
		writing->media_bytes += now[CLIFF_MEDIA_BYTES] - before[CLIFF_MEDIA_BYTES];
	}
}

int real_load(struct real_drive drives[NVME_MODELS], const char *folder, struct error *err)
{
	struct row *rows = calloc(MAX_ROWS, sizeof(*rows));

	if (!rows)
		return fail_no_memory(err);
	int count = read_rows(folder, "latency-by-load.csv", LOAD_NUMBERS, rows, err);
	for (int r = 0; r < count; r++)
		add_point(&drives[rows[r].model], rows[r].numbers);
	if (count == 0)
		count = fail(err, "%s/latency-by-load.csv has no rows", folder);
	if (count > 0)
		count = read_rows(folder, "write-cliffs.csv.xz", CLIFF_NUMBERS, rows, err);
	if (count > 0)
		add_writing(drives, rows, count);
	free(rows);
	return count < 0 ? -1 : 0;
}
