#include <sqlite3.h>

#include "agent/helper/smartctl.h"
#include "agent/smart/history_db.h"
#include "tests/support/support.h"

#define HOUR_S INT64_C(3600)
#define START_S INT64_C(1767225600)

static struct history_db *history;

static void open_archive(void)
{
	struct error err;

	enter_scratch();
	history = history_db_open(HISTORY_DB_NAME, true, &err);
	cr_assert_not_null(history, "%s", err.text);
}

TestSuite(history_db, .init = open_archive, .fini = leave_scratch);

static int64_t add(const char *serial, const char *place, bool shared, int64_t hour,
		   int64_t hours_on)
{
	struct reading reading = {.time_s = START_S + hour * HOUR_S, .model = "MODEL"};
	struct error err;
	bool is_new;

	reading_set_text(reading.serial, serial);
	reading_set_text(reading.place, place);
	reading_set(&reading, "power_on_hours", (double)hours_on);
	int64_t drive = history_db_find(history, &reading, shared, &err);
	assert_ok(drive);
	assert_ok(history_db_add(history, drive, &reading, &is_new, &err));
	return drive;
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

	ask("PRAGMA user_version = 2");
	assert_fails(!history_db_open(HISTORY_DB_NAME, true, &err), "version 2");
	write_text("other", "some other file, which is long enough to have a header");
	assert_fails(!history_db_open("other", true, &err), "not a database");
}

Test(smartctl_job, takes_only_disks_and_types_that_a_scan_gives)
{
	const char *bad[][2] = {{"/etc/shadow", "auto"},
				{"--smart=off", "auto"},
				{"/dev/sda/../mem", "auto"},
				{"/dev/sda", "sat -s off"},
				{"/dev/sda\n", "auto"}};
	struct error err;

	assert_ok(smartctl_check("/dev/bus/0", "megaraid,12", &err));
	assert_ok(smartctl_check("/dev/nvme0", "nvme", &err));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails(smartctl_check(bad[i][0], bad[i][1], &err) < 0,
			     "does not run smartctl");
}
