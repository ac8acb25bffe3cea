#include <sqlite3.h>

#include "agent/smart/history_sql.h"
#include "tests/support/support.h"

#define HOUR_S INT64_C(3600)
#define WRITE ((struct history_access){true, true})
#define START_S INT64_C(1767225600)

static struct history_db *history;

static void open_archive(void)
{
	struct error err;

	enter_scratch();
	history = history_db_open(HISTORY_DB_NAME, WRITE, &err);
	cr_assert_not_null(history, "%s", err.text);
}

TestSuite(history_db, .init = open_archive, .fini = leave_scratch);

static struct reading made_up(const char *serial, const char *place, int64_t hour, int64_t hours_on)
{
	struct reading reading = {.time_s = START_S + hour * HOUR_S, .model = "MODEL"};

	reading_set_text(reading.serial, serial);
	reading_set_text(reading.place, place);
	reading_set(&reading, "power_on_hours", (double)hours_on);
	return reading;
}

static int64_t store(const struct reading *reading, bool shared)
{
	struct error err;
	bool is_new;
	int64_t drive = history_db_add(history, reading, shared, &is_new, &err);

	assert_ok(drive);
	return drive;
}

static int64_t add(const char *serial, const char *place, bool shared, int64_t hour,
		   int64_t hours_on)
{
	struct reading reading = made_up(serial, place, hour, hours_on);

	return store(&reading, shared);
}

static int64_t ask(const char *sql)
{
	sqlite3_stmt *statement;
	sqlite3 *db;

	sqlite3_open(HISTORY_DB_NAME, &db);
	cr_assert_eq(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK);
	sqlite3_step(statement);
	int64_t answer = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	sqlite3_close(db);
	return answer;
}

Test(history_db, a_drive_keeps_its_history_under_a_new_name_and_two_never_share_one)
{
	cr_assert_eq(add("WD-7K93", "/dev/sda", false, 0, 500),
		     add("WD-7K93", "/dev/sdb", false, 5, 505));
	cr_assert_neq(add("BRIDGE99", "/dev/sdc", true, 0, 500),
		      add("BRIDGE99", "/dev/sdd", true, 0, 500));
	cr_assert_neq(add("BRIDGE99", "/dev/sdc", false, 1, 501),
		      add("BRIDGE99", "/dev/sdd", false, 1, 501));
	cr_assert_neq(add("XXXXXXXX", "/dev/sde", false, 0, 500),
		      add("XXXXXXXX", "/dev/sdf", false, 1, 501));

	/*
	 * Swapped in one enclosure, which gives both its own serial number: the hours tell them
	 * apart.
	 */
	int64_t old = add("CADDY77", "/dev/sdg", false, 0, 30000),
		young = add("CADDY77", "/dev/sdg", false, 24, 10);
	cr_assert_neq(old, young);
	cr_assert_eq(add("CADDY77", "/dev/sdg", false, 48, 30001), old);
	cr_assert_neq(add("it's'; DROP", "", false, 0, 1), old);
}

Test(history_db, old_readings_thin_to_one_a_day_except_a_failed_drives)
{
	struct error err;
	int64_t drives[2] = {0};

	assert_ok(history_db_begin(history, &err));
	for (int64_t hour = 0; hour < 24 * INT64_C(100); hour++) {
		drives[0] = add("HEALTHY1", "", false, hour, hour);
		drives[1] = add("FAILED01", "", false, hour, hour);
	}
	assert_ok(history_db_commit(history, &err));
	assert_ok(history_db_mark(history, "FAILED01", "failed", 0, &err));
	assert_ok(history_db_thin(history, drives[0], &err));
	assert_ok(history_db_thin(history, drives[1], &err));
	cr_assert_eq(ask("SELECT count(*) FROM readings WHERE drive = 1"), 336 + 86);
	cr_assert_eq(ask("SELECT count(*) FROM readings WHERE drive = 2"), 2400);
	assert_fails(history_db_mark(history, "NOBODY", "failed", 0, &err) < 0, "no drive has");
}

Test(history_db, a_later_schema_or_another_file_is_refused_and_left_alone)
{
	struct error err;

	ask("PRAGMA user_version = 3");
	assert_fails(!history_db_open(HISTORY_DB_NAME, WRITE, &err), "version 3");
	write_text("other", "some other file, which is long enough to have a header");
	assert_fails(!history_db_open("other", WRITE, &err), "not a database");
}

static int64_t add_named(const char *serial, const char *place, const char *wwn, int64_t hour)
{
	struct reading reading = made_up(serial, place, hour, 500 + hour);

	snprintf(reading.wwn, sizeof(reading.wwn), "%s", wwn);
	return store(&reading, false);
}

Test(history_db, a_world_wide_name_parts_twins_and_joins_paths_unless_it_is_masked_too)
{
	int64_t first = add_named("CLONE77", "/dev/sda", "5000c500a1b2c3d4", 0),
		second = add_named("CLONE77", "/dev/sdb", "5000c500a1b2c3d8", 0);

	cr_assert_neq(first, second);
	cr_assert_eq(add_named("CLONE77", "/dev/sda", "5000c500a1b2c3d8", 1), second);
	cr_assert_eq(add_named("XXXXXXXX", "/dev/sdc", "5000cca2a1b2c3d4", 0),
		     add_named("XXXXXXXX", "/dev/sdd", "5000cca2a1b2c3d4", 1));
	cr_assert_neq(add_named("REDACTED", "/dev/sde", "5000c500499602d2", 0),
		      add_named("REDACTED", "/dev/sdf", "5000c500499602d2", 1));
}

/* Twenty polls by that path, from that hour. */
static int64_t add_run(const char *serial, const char *place, int64_t from, int64_t age,
		       double temperature, double last_defects)
{
	int64_t drive = 0;

	for (int64_t hour = from; hour < from + 20; hour++) {
		struct reading reading = made_up(serial, place, hour, age + hour);

		reading_set(&reading, "temperature", temperature);
		reading_set(&reading, "scsi_grown_defect_list",
			    hour == from + 19 ? last_defects : 0);
		drive = store(&reading, true);
	}
	return drive;
}

static int merge(const char *serial, int64_t drive)
{
	struct reading latest = made_up(serial, "/dev/sda", 0, 0);
	struct error err;

	assert_ok(history_db_begin(history, &err));
	int merged = history_db_merge(history, drive, &latest, &err);
	assert_ok(merged);
	assert_ok(history_db_commit(history, &err));
	return merged;
}

Test(history_db, a_merge_keeps_every_different_reading_and_a_failure)
{
	struct error err;

	add_run("DUAL7K", "/dev/sdq", -100, 500, 30, 0);
	add_run("DUAL7K", "/dev/sdb", 0, 500, 31, 0);
	add_run("DUAL7K", "/dev/sdc", 0, 500, 32, 0);
	add_run("DUAL7K", "/dev/sdd", 0, 500, 30, 0);
	int64_t drive = add_run("DUAL7K", "/dev/sda", 0, 500, 30, 0);
	assert_ok(history_db_mark(history, "DUAL7K#1", "failed", 0, &err));
	cr_assert_eq(merge("DUAL7K", drive), 4);
	cr_assert_eq(ask("SELECT count(*) FROM drives"), 1);
	cr_assert_eq(ask("SELECT twin = 0 AND place = '' AND state = 'failed' FROM drives"), 1);
	cr_assert_eq(ask("SELECT count(*) FROM readings"), 80);
	cr_assert_eq(
		ask("SELECT count(DISTINCT attributes) FROM readings JOIN drives ON id = drive"),
		80);
	cr_assert_eq(add("DUAL7K", "/dev/sdz", false, 30, 530), drive);
}

Test(history_db, a_merge_leaves_other_drives_alone)
{
	int64_t drive = add_run("BRIDGE99", "/dev/sda", 0, 500, 30, 0);

	add_run("BRIDGE99", "/dev/sdb", 0, 503, 30, 0);
	add_run("BRIDGE99", "/dev/sdc", 0, 500, 30, 1);
	add_run("BRIDGE99", "/dev/sdd", -100, 9000, 30, 0);
	add_named("BRIDGE99", "/dev/sde", "5000c500a1b2c3d4", 50);
	cr_assert_eq(merge("BRIDGE99", drive), 0);

	/* These were never read together, and a masked serial number shows nothing. */
	add_run("XXXXXXXX", "/dev/sdb", -100, 500, 30, 0);
	cr_assert_eq(merge("XXXXXXXX", add_run("XXXXXXXX", "/dev/sda", 0, 500, 30, 0)), 0);
	cr_assert_eq(ask("SELECT count(*) FROM drives"), 7);
}

static int count_day(void *days, const struct history_day *day, struct error *err)
{
	++*(size_t *)days;
	return 0;
}

static int count_step(void *steps)
{
	++*(size_t *)steps;
	return 0;
}

/* SQLite's own steps for what an import, an export and a report ask of it. */
static size_t steps_for(int64_t drives, int64_t days)
{
	struct history_drive drive = {0};
	size_t steps = 0, exported = 0, reported = 0;
	struct error err;

	history_db_close(history);
	history = history_db_open(":memory:", WRITE, &err);
	sqlite3_progress_handler(history->sql.db, 1, count_step, &steps);
	for (int64_t i = 0; i < drives * days; i++) {
		char serial[24];

		snprintf(serial, sizeof(serial), "DRIVE%d", (int)(i % drives));
		struct reading reading = made_up(serial, "", 24 * (i / drives), 0);
		reading.failed = i / drives == days / 2;
		store(&reading, false);
	}
	assert_ok(history_db_snapshot(history, &err));
	assert_ok(history_db_each_day(history, count_day, &exported, &err));
	while (history_db_drive(history, drive.number + 1, &drive, &err) > 0)
		assert_ok(history_db_last_days(history, drive.number, INT64_MAX, SIZE_MAX,
					       count_day, &reported, &err));
	sqlite3_progress_handler(history->sql.db, 0, NULL, NULL);
	cr_assert_eq(exported, (size_t)(drives * days));
	cr_assert_eq(reported, exported);
	return steps;
}

Test(history_db, the_work_grows_in_proportion_to_the_drives_and_to_the_days)
{
	double base = (double)steps_for(10, 40);

	cr_assert_lt((double)steps_for(80, 40) / base, 8.5);
	cr_assert_lt((double)steps_for(10, 320) / base, 8.5);
}

Test(history_db, values_come_back_exactly_and_other_text_is_passed_over)
{
	static const double values[] = {0,    7,	  -3,	  0.1, 999999999999999,
					1e15, 0x1p53 + 2, 0x1p64, 1e-9};
	struct reading reading = {0}, back;
	struct values_text text;

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		char expected[40];

		reading_set(&reading, "a_1", values[i]);
		values_format(&text, &reading);
		snprintf(expected, sizeof(expected), "a_1=%.17g", values[i]);
		cr_assert_str_eq(text.text, expected);
		values_parse(&back, text.text);
		cr_assert_eq(reading_get(&back, "a_1"), values[i]);
	}
	values_parse(&back, "  =1 A=2 b= c=+4 d=5,6 e==7 f=1e999 good=8\nlate=9");
	cr_assert_eq(back.count, 1);
	cr_assert_eq(reading_get(&back, "good"), 8);
}
