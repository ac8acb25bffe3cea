/* Each drive's SMART history, in SQLite. docs/smart-polling.md has the schema and what is kept. */
#ifndef AGENT_SMART_HISTORY_DB_H
#define AGENT_SMART_HISTORY_DB_H

#include "model/failure/reading.h"

#define HISTORY_DB_NAME "smart.sqlite"

struct history_db;

struct history_access {
	bool create;
	bool write; /* a file of an earlier version is migrated only for this */
	/*
	 * If NULL, a call waits for as long as another process has the file locked, and logs that.
	 * Otherwise it soon fails, and sets this.
	 */
	bool *busy;
};

/* The path is used as it is given, so it may be one from state_dir_path. */
struct history_db *history_db_open(const char *path, struct history_access access,
				   struct error *err);

/* What was not committed is dropped. */
void history_db_close(struct history_db *history);

int history_db_begin(struct history_db *history, struct error *err);
int history_db_commit(struct history_db *history, struct error *err);

/*
 * The number of the drive that a reading is of, or 0 if it is new. `shared` says that only its
 * place tells it from another drive. It needs `write`.
 */
int64_t history_db_find(struct history_db *history, const struct reading *reading, bool shared,
			struct error *err);

/*
 * Adds a reading to that drive, which is made if need be, and returns its number. `is_new` is false
 * if the drive already has a reading at that time, which then stays.
 */
int64_t history_db_add(struct history_db *history, const struct reading *reading, bool shared,
		       bool *is_new, struct error *err);

/*
 * For a drive that has just given `reading` by several paths, and has no twin: takes in every other
 * history under its model and serial number that agrees with its own. Call it in a transaction.
 * Returns how many it took in.
 */
int history_db_merge(struct history_db *history, int64_t drive, const struct reading *reading,
		     struct error *err);

/*
 * Thins a drive's old readings to one a day, and drops the oldest past a limit, unless it has
 * failed.
 */
int history_db_thin(struct history_db *history, int64_t drive, struct error *err);

/*
 * `state` is "active", "failed" or "retired". With `time_s` 0, it is as of the drive's last
 * reading.
 */
int history_db_mark(struct history_db *history, const char *serial, const char *state,
		    int64_t time_s, struct error *err);

struct history_drive {
	int64_t number;
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES]; /* a twin's ends in #N */
	enum drive_kind kind;
	bool failed, retired;
};

/* Gets the first drive whose number is at least `from`. Returns 1, or 0 if there is none. */
int history_db_drive(struct history_db *history, int64_t from, struct history_drive *drive,
		     struct error *err);

/* The last reading of a day. See reading_text.h for the values. */
struct history_day {
	int64_t time_s;
	const char *values;
	const char *model, *serial; /* only in a snapshot */
	bool failed;		    /* likewise: the drive failed on this day, or before its next */
};

typedef int history_day_fn(void *context, const struct history_day *day, struct error *err);

/* A drive's last `most` days before that time, the newest first. Writers wait meanwhile. */
int history_db_last_days(struct history_db *history, int64_t drive, int64_t before_s, size_t most,
			 history_day_fn *on_day, void *context, struct error *err);

/* Copies every drive's days to a temporary file. Call it once. */
int history_db_snapshot(struct history_db *history, struct error *err);

/* Goes through that copy, by drive and then by time. However slow, it holds up no writer. */
int history_db_each_day(struct history_db *history, history_day_fn *on_day, void *context,
			struct error *err);

#endif
