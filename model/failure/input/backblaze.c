#include "model/failure/input/backblaze.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/date.h"
#include "base/table.h"
#include "base/units.h"

enum { DATE, SERIAL, MODEL, FAILURE };

static const struct table_column columns[] = {
	{"date", true}, {"serial_number", true}, {"model", false}, {"failure", false}};

/* Where a drive was, which says nothing of how it is. */
static const char *const not_values[] = {"date",	 "serial_number",   "model",	"failure",
					 "datacenter",	 "cluster_id",	    "vault_id", "pod_id",
					 "pod_slot_num", "is_legacy_format"};

struct reader {
	reading_fn *on_reading;
	void *context;
	struct reading reading;
};

static bool is_one_of(const char *text, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(text, words[i]) == 0)
			return true;
	return false;
}

/* With a point or a comma, unless the comma may group thousands. */
static bool parse_decimal(const char *cell, double *value)
{
	const char *comma = strchr(cell, ',');
	char pointed[32];

	if (!comma || strlen(comma) == 4 || strlen(cell) >= sizeof(pointed))
		return parse_number(cell, value);
	snprintf(pointed, sizeof(pointed), "%.*s.%s", (int)(comma - cell), cell, comma + 1);
	return parse_number(pointed, value);
}

static int take_value(struct reading *reading, const char *name, const char *cell,
		      struct error *err)
{
	static const char *const absent[] = {"", "na", "n/a", "nan", "null", "-1"};
	bool is_smart = strncmp(name, "smart_", 6) == 0;
	char *suffix = "";
	unsigned long id = is_smart ? strtoul(name + 6, &suffix, 10) : 0;
	uint64_t whole;
	double value;

	if (is_one_of(cell, absent, COUNT_OF(absent)) ||
	    is_one_of(name, not_values, COUNT_OF(not_values)))
		return 0;
	if (strcmp(suffix, "_raw") == 0 && id < 256 && parse_count(cell, UINT64_MAX, &whole))
		return reading_set_raw(reading, (unsigned)id, whole)
			       ? 0
			       : fail(err, "over the limit of %d values", READING_MAX_VALUES);
	/* In 4.000 the point may group thousands. A column of words is just not a value. */
	const char *point = strchr(cell, '.');
	if (!parse_decimal(cell, &value) ||
	    (is_smart &&
	     (value != floor(value) || (point && strlen(point) == 4 && !strpbrk(point, "eE")))))
		return is_smart || (*cell >= '0' && *cell <= '9')
			       ? fail(err, "%s is \"%.40s\", expected a whole number or nothing",
				      name, cell)
			       : 0;
	if (!reading_set(reading, name, value) && reading->count == READING_MAX_VALUES)
		return fail(err, "over the limit of %d values", READING_MAX_VALUES);
	return 0;
}

/* An export guards text that a spreadsheet would run as a formula. */
static const char *unguarded(const char *cell)
{
	return cell + (cell[0] == '\'' && cell[1] && strchr("=+-@'", cell[1]));
}

static int take_row(void *context, const char *const *cells, const struct table_row *row,
		    struct error *err)
{
	static const char *const yes[] = {"true", "yes"}, *const no[] = {"", "false", "no"};
	struct reader *reader = context;
	struct reading *reading = &reader->reading;

	reading->count = 0;
	double failure;
	if (!parse_number(cells[FAILURE], &failure))
		failure = is_one_of(cells[FAILURE], yes, COUNT_OF(yes)) ? 1
			  : is_one_of(cells[FAILURE], no, COUNT_OF(no)) ? 0
									: -1;
	reading->failed = failure == 1;
	if (failure != 0 && failure != 1)
		return fail(err, "failure is \"%.40s\", expected 0 or 1", cells[FAILURE]);
	if (!parse_date(cells[DATE], &reading->time_s))
		return fail(
			err,
			"date is \"%.40s\", expected one such as 2018-01-31, or whose day and month cannot be confused",
			cells[DATE]);
	reading_set_text(reading->serial, unguarded(cells[SERIAL]));
	reading_set_text(reading->model, unguarded(cells[MODEL]));
	if (!reading->serial[0])
		return fail(err, "serial_number is empty");
	/* Only ASCII is kept, so two such drives would become one. */
	for (const char *letter = cells[SERIAL]; *letter; letter++)
		if (*letter & 0x80)
			return fail(err,
				    "serial_number is \"%.40s\", expected ASCII, as drives give it",
				    cells[SERIAL]);
	for (size_t i = 0; i < row->count; i++)
		if (take_value(reading, row->names[i], row->cells[i], err) < 0)
			return -1;
	reading->kind = reading_guess_kind(reading);
	reading->kind_is_stated = !isnan(reading_get(reading, "rotation_rate"));
	/* The format is that of a fleet of hard disks, and a table of one model need not name it.
	 */
	if (reading->kind == DRIVE_UNKNOWN && !reading->model[0])
		reading->kind = DRIVE_HARD_DISK;
	return reader->on_reading(reader->context, reading, err);
}

int backblaze_read(const char *path, reading_fn *on_reading, void *context, struct error *err)
{
	struct reader reader = {on_reading, context, {.file = path}};

	return table_read_whole(path, columns, COUNT_OF(columns), take_row, &reader, err);
}
