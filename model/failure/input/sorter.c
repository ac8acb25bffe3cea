#include "model/failure/input/sorter.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/date.h"
#include "base/sql.h"

#define MAX_NAMES 1024
#define RARE 100 /* a value in fewer readings than one in this many is not worth a column */

struct __attribute__((packed)) stored_value {
	uint16_t name;
	double value;
};

enum { KEY, PLACE, TIME, SERIAL, MODEL, KIND, FAILED, HOURS, WEAK, DATA };

/*
 * A reading's place is its device or its file. That tells drives apart only under a serial number
 * that is weak, or that on some day stood for two drives of different ages.
 */
static const char in_order[] =
	"WITH shared AS MATERIALIZED (SELECT key FROM r WHERE ?1 GROUP BY key, time_s / 86400"
	" HAVING min(place) != max(place) AND max(hours) - min(hours) > ?2)"
	" SELECT key, iif(weak OR key IN shared, place, 0), time_s, serial, model, kind, failed, hours, weak, data"
	" FROM r ORDER BY 1, 2, 3, rowid";

struct sorter {
	sqlite3 *db;
	sqlite3_stmt *add;
	sqlite3_int64 last_place;
	bool many_places;
	size_t readings[DRIVE_KINDS], name_count;
	struct name {
		char text[READING_NAME_BYTES];
		bool is_bookkeeping;
		struct usage {
			size_t count;
			double first;
			bool varies;
		} usage[DRIVE_KINDS];
	} names[MAX_NAMES];
};

static int fail_sql(const struct sorter *sorter, struct error *err)
{
	return fail(err, "sorting the readings in $TMPDIR or /var/tmp: %s",
		    sqlite3_errmsg(sorter->db));
}

struct sorter *sorter_new(struct error *err)
{
	struct sorter *sorter = calloc(1, sizeof(*sorter));

	if (!sorter) {
		(void)fail_no_memory(err);
	} else if (
		sqlite3_open("", &sorter->db) != SQLITE_OK ||
		sqlite3_exec(
			sorter->db,
			"PRAGMA journal_mode = OFF; "
			"CREATE TABLE r (key, place, time_s, serial, model, kind, failed, hours, weak, data); BEGIN",
			NULL, NULL, NULL) != SQLITE_OK ||
		sqlite3_prepare_v2(sorter->db,
				   "INSERT INTO r VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", -1,
				   &sorter->add, NULL) != SQLITE_OK) {
		(void)fail_sql(sorter, err);
		sorter_free(sorter);
		return NULL;
	}
	return sorter;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	sqlite3_finalize(sorter->add);
	sqlite3_close(sorter->db);
	free(sorter);
}

/* Names come in much the same order each time, so the search starts after the last one found. */
static size_t find_name(const struct sorter *sorter, const char *text, size_t from)
{
	for (size_t i = 0; i < sorter->name_count; i++)
		if (strcmp(sorter->names[(from + i) % sorter->name_count].text, text) == 0)
			return (from + i) % sorter->name_count;
	return sorter->name_count;
}

static void bind_identity(struct sorter *sorter, const struct reading *reading)
{
	const char *place = reading->file ? reading->file : reading->place;
	sqlite3_int64 mark = (sqlite3_int64)crc32_z(0, (const Bytef *)place, strlen(place)) + 1;
	double hours = reading_hours(reading);
	char key[2 * READING_TEXT_BYTES];

	sorter->many_places |= sorter->last_place && sorter->last_place != mark;
	sorter->last_place = mark;
	reading_key(reading, key);
	sqlite3_bind_text(sorter->add, KEY + 1, key, -1, SQLITE_TRANSIENT);
	sqlite3_bind_int64(sorter->add, PLACE + 1, mark);
	sqlite3_bind_int64(sorter->add, TIME + 1, reading->time_s);
	sqlite3_bind_text(sorter->add, SERIAL + 1, reading->serial, -1, SQLITE_STATIC);
	sqlite3_bind_text(sorter->add, MODEL + 1, reading->model, -1, SQLITE_STATIC);
	sqlite3_bind_double(sorter->add, HOURS + 1,
			    isnan(hours) ? reading_get(reading, "smart_9_raw") : hours);
	sqlite3_bind_int(sorter->add, WEAK + 1,
			 reading->place[0] && reading_serial_is_weak(reading));
}

int sorter_add(void *context, const struct reading *reading, struct error *err)
{
	struct stored_value values[READING_MAX_VALUES];
	struct sorter *sorter = context;

	for (size_t i = 0, at = 0; i < reading->count; i++, at++) {
		at = find_name(sorter, reading->values[i].name, at);
		if (at == MAX_NAMES)
			return fail(err, "over the limit of %d kinds of value", MAX_NAMES);
		if (at == sorter->name_count) {
			memcpy(sorter->names[sorter->name_count++].text, reading->values[i].name,
			       READING_NAME_BYTES);
			sorter->names[at].is_bookkeeping =
				reading_is_bookkeeping(reading->values[i].name);
		}
		values[i] = (struct stored_value){(uint16_t)at, reading_decoded(reading, i)};
		struct usage *usage = &sorter->names[at].usage[reading->kind];
		if (sorter->names[at].is_bookkeeping || isnan(values[i].value))
			continue;
		if (usage->count++ == 0)
			usage->first = values[i].value;
		usage->varies |= usage->first != values[i].value;
	}
	sorter->readings[reading->kind]++;
	bind_identity(sorter, reading);
	sqlite3_bind_int(sorter->add, KIND + 1, (int)reading->kind);
	sqlite3_bind_int(sorter->add, FAILED + 1, reading->failed);
	sqlite3_bind_blob(sorter->add, DATA + 1, values, (int)(reading->count * sizeof(values[0])),
			  SQLITE_STATIC);
	int result = sqlite3_step(sorter->add) == SQLITE_DONE ? 0 : fail_sql(sorter, err);
	sqlite3_reset(sorter->add);
	return result;
}

enum drive_kind sorter_commonest_kind(const struct sorter *sorter)
{
	enum drive_kind most = DRIVE_HARD_DISK;

	for (enum drive_kind kind = DRIVE_SSD; kind < DRIVE_KINDS; kind++)
		if (sorter->readings[kind] > sorter->readings[most])
			most = kind;
	if (sorter->readings[most] < sorter->readings[DRIVE_UNKNOWN])
		return DRIVE_HARD_DISK;
	return sorter->readings[most] ? most : DRIVE_UNKNOWN;
}

bool sorter_is_mostly_unknown(const struct sorter *sorter, enum drive_kind kind)
{
	return sorter->readings[DRIVE_UNKNOWN] > sorter->readings[kind];
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static bool is_commoner(const struct name *a, const struct name *b, enum drive_kind kind)
{
	return a->usage[kind].count != b->usage[kind].count
		       ? a->usage[kind].count > b->usage[kind].count
		       : by_name(a->text, b->text) < 0;
}

void sorter_choose_columns(const struct sorter *sorter, enum drive_kind kind,
			   struct columns *columns)
{
	const struct name *end = sorter->names + sorter->name_count;

	kind = sorter_is_mostly_unknown(sorter, kind) ? DRIVE_UNKNOWN : kind;
	columns->count = 0;
	for (const struct name *name = sorter->names; name < end; name++) {
		size_t rank = 0;

		for (const struct name *other = sorter->names; other < end; other++)
			rank += other->usage[kind].varies && is_commoner(other, name, kind);
		if (name->usage[kind].varies && rank < SERIES_MAX_COLUMNS &&
		    name->usage[kind].count >= sorter->readings[kind] / RARE)
			memcpy(columns->names[columns->count++], name->text, READING_NAME_BYTES);
	}
	qsort(columns->names, columns->count, READING_NAME_BYTES, by_name);
}

struct walk {
	size_t column_of[MAX_NAMES + 1]; /* counted from 1, and 0 for none */
	struct drive_day held;		 /* until the next row shows whether it is its day's last */
	char key[2 * READING_TEXT_BYTES];
	sqlite3_int64 place;
	double hours;
};

static int32_t day_of(sqlite3_stmt *row)
{
	return (int32_t)(sqlite3_column_int64(row, TIME) / SECONDS_A_DAY);
}

static double hours_of(sqlite3_stmt *row)
{
	return sqlite3_column_type(row, HOURS) == SQLITE_NULL ? NAN
							      : sqlite3_column_double(row, HOURS);
}

static bool is_same_drive(const struct walk *walk, sqlite3_stmt *row)
{
	return strcmp(walk->key, sql_column_text(row, KEY)) == 0 &&
	       walk->place == sqlite3_column_int64(row, PLACE);
}

static void start_drive(struct walk *walk, sqlite3_stmt *row)
{
	walk->held = (struct drive_day){.is_first = true};
	reading_set_text(walk->held.serial, sql_column_text(row, SERIAL));
	reading_set_text(walk->held.model, sql_column_text(row, MODEL));
	snprintf(walk->key, sizeof(walk->key), "%s", sql_column_text(row, KEY));
	walk->place = sqlite3_column_int64(row, PLACE);
}

static void hold(struct walk *walk, sqlite3_stmt *row, size_t width)
{
	const struct stored_value *values = sqlite3_column_blob(row, DATA);
	size_t count = (size_t)sqlite3_column_bytes(row, DATA) / sizeof(*values);
	enum drive_kind kind = (enum drive_kind)sqlite3_column_int(row, KIND);
	struct drive_day *held = &walk->held;

	/* A blank row says less of the kind than the drive has already shown. */
	held->kind = kind > held->kind ? kind : held->kind;
	held->failed |= sqlite3_column_int(row, FAILED) != 0;
	held->day = day_of(row);
	walk->hours = hours_of(row);
	for (size_t c = 0; c < width; c++)
		held->values[c] = NAN;
	for (size_t i = 0; i < count; i++)
		if (walk->column_of[values[i].name])
			held->values[walk->column_of[values[i].name] - 1] = values[i].value;
}

int sorter_each_day(struct sorter *sorter, const struct columns *columns, drive_day_fn *on_day,
		    void *context, struct error *err)
{
	struct walk walk = {.held.is_last = true};
	sqlite3_stmt *rows;
	int result = 0;

	for (size_t c = 0; c < columns->count; c++)
		walk.column_of[find_name(sorter, columns->names[c], 0)] = c + 1;
	if (sqlite3_prepare_v2(sorter->db, in_order, -1, &rows, NULL) != SQLITE_OK)
		return fail_sql(sorter, err);
	sqlite3_bind_int(rows, 1, sorter->many_places);
	sqlite3_bind_int(rows, 2, READING_HOURS_SLACK);
	int status = sqlite3_step(rows);
	while (result == 0 && status == SQLITE_ROW) {
		if (walk.held.is_last)
			start_drive(&walk, rows);
		hold(&walk, rows, columns->count);
		status = sqlite3_step(rows);
		walk.held.is_last = status != SQLITE_ROW || !is_same_drive(&walk, rows);
		if (walk.held.is_last || day_of(rows) != walk.held.day) {
			result = on_day(context, &walk.held, err);
			walk.held.is_first = walk.held.failed = false;
		} else if (fabs(hours_of(rows) - walk.hours) > READING_HOURS_SLACK) {
			result = fail(
				err,
				"on %s the serial number %s has both %.0f and %.0f power-on hours, so it is two drives; give each its own",
				format_date(sqlite3_column_int64(rows, TIME)).text,
				walk.held.serial, walk.hours, hours_of(rows));
		}
	}
	if (result == 0 && status != SQLITE_DONE)
		result = fail_sql(sorter, err);
	sqlite3_finalize(rows);
	return result;
}
