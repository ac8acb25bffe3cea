/* Each drive's SMART history, in SQLite. docs/drive-health.md has the schema and what is kept. */
#ifndef AGENT_SMART_HISTORY_DB_H
#define AGENT_SMART_HISTORY_DB_H

#include "model/failure/reading.h"

#define HISTORY_DB_NAME "smart.sqlite"

struct history_db;

/* The path is used as it is given, so it may be one from state_dir_path. */
struct history_db *history_db_open(const char *path, bool create, struct error *err);

/* As against merely out of reach, busy, or of a later version. */
bool history_db_is_damaged(const char *path);

/* What was not committed is dropped. */
void history_db_close(struct history_db *history);

int history_db_begin(struct history_db *history, struct error *err);
int history_db_commit(struct history_db *history, struct error *err);

/*
 * The number of the drive that a reading is of, made if it is new. `shared` says that another drive
 * gives the same serial number, so that its place has to count.
 */
int64_t history_db_find(struct history_db *history, const struct reading *reading, bool shared,
			struct error *err);

/* `is_new` is false if the drive already has a reading at that time, which then stays. */
int history_db_add(struct history_db *history, int64_t drive, const struct reading *reading,
		   bool *is_new, struct error *err);

/*
 * Thins a drive's old readings to one a day, and drops the oldest past a limit, unless it has
 * failed.
 */
int history_db_thin(struct history_db *history, int64_t drive, struct error *err);

/* The last reading of each day since then, oldest first; of one drive, or with `drive` 0 of all. */
int history_db_each_day(struct history_db *history, int64_t drive, int64_t since_s,
			reading_fn *on_reading, void *context, struct error *err);

/*
 * `state` is "active", "failed" or "retired". With `time_s` 0, it is as of the drive's last
 * reading.
 */
int history_db_mark(struct history_db *history, const char *serial, const char *state,
		    int64_t time_s, struct error *err);

#endif
