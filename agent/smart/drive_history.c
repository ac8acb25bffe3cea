#include "agent/smart/drive_history.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/quarantine.h"
#include "base/units.h"

int drive_history_open(struct drive_history *history, const struct state_dir *dir,
		       struct error *err)
{
	history->dir = dir;
	history->db = history_db_open(state_dir_path(dir, HISTORY_DB_NAME).text, true, err);
	return history->db ? 0 : state_dir_fail(dir, err);
}

static int keep_reading(void *context, const struct reading *reading, struct error *err)
{
	struct drive_history *history = context;

	if (history->count + 1 < COUNT_OF(history->readings))
		history->readings[history->count++] = *reading;
	return 0;
}

/* The past is read before the new reading is added, which would hide the rest of its day. */
static int read_and_store(struct drive_history *history, const struct reading *now, bool shared,
			  struct error *err)
{
	int64_t drive = history_db_find(history->db, now, shared, err);
	bool is_new;

	if (drive < 0 ||
	    history_db_each_day(history->db, drive,
				now->time_s - (int64_t)RISK_HISTORY_DAYS * SECONDS_A_DAY,
				keep_reading, history, err) < 0 ||
	    history_db_add(history->db, drive, now, &is_new, err) < 0 ||
	    history_db_thin(history->db, drive, err) < 0)
		return state_dir_fail(history->dir, err);
	return 0;
}

int drive_history_add(struct drive_history *history, const struct reading *now, bool shared,
		      struct error *err)
{
	history->count = 0;
	int result = history->db ? read_and_store(history, now, shared, err) : 0;
	while (history->count && history->readings[history->count - 1].time_s >= now->time_s)
		history->count--;
	history->readings[history->count++] = *now;
	return result;
}

/* A journal belongs to its database, and would be played into the next one. */
static void quarantine_history(const struct state_dir *dir)
{
	char kept[QUARANTINE_NAME_BYTES], journal[QUARANTINE_NAME_BYTES + 16];

	if (quarantine_file(state_dir_path(dir, HISTORY_DB_NAME).text, kept) < 0) {
		log_line("the SMART history is damaged, and cannot be set aside: %m");
		return;
	}
	snprintf(journal, sizeof(journal), "%s-journal", kept);
	rename(state_dir_path(dir, HISTORY_DB_NAME "-journal").text, journal);
	log_line("the SMART history is damaged; kept it as %s, and starting afresh",
		 basename(kept));
}

void drive_history_close(struct drive_history *history, bool check)
{
	history_db_close(history->db);
	if (check && history_db_is_damaged(state_dir_path(history->dir, HISTORY_DB_NAME).text))
		quarantine_history(history->dir);
}
