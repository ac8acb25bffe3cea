/* Each drive's SMART history, in SQLite. docs/drive-health.md has the schema and what is kept. */
#ifndef AGENT_SMART_HISTORY_DB_H
#define AGENT_SMART_HISTORY_DB_H

#include "model/failure/reading.h"

#define ARCHIVE_NAME "smart.sqlite"

struct drive_archive;

/* The path may be relative to a working directory whose parents the caller cannot enter. */
struct drive_archive *drive_archive_open(const char *path, bool create, struct error *err);

/* As against merely out of reach, busy, or of a later version. */
bool drive_archive_is_damaged(const char *path);

/* What was not committed is dropped. */
void drive_archive_close(struct drive_archive *archive);

int drive_archive_begin(struct drive_archive *archive, struct error *err);
int drive_archive_commit(struct drive_archive *archive, struct error *err);

/*
 * The number of the drive that a reading is of, made if it is new. `shared` says that another drive
 * gives the same serial number, so that its place has to count.
 */
int64_t drive_archive_find(struct drive_archive *archive, const struct reading *reading,
			   bool shared, struct error *err);

/* `is_new` is false if the drive already has a reading at that time, which then stays. */
int drive_archive_add(struct drive_archive *archive, int64_t drive, const struct reading *reading,
		      bool *is_new, struct error *err);

/*
 * Thins a drive's old readings to one a day, and drops the oldest past a limit, unless it has
 * failed.
 */
int drive_archive_thin(struct drive_archive *archive, int64_t drive, struct error *err);

/* The last reading of each day since then, oldest first; of one drive, or with `drive` 0 of all. */
int drive_archive_each_day(struct drive_archive *archive, int64_t drive, int64_t since_s,
			   reading_fn *on_reading, void *context, struct error *err);

/*
 * `state` is "active", "failed" or "retired". With `time_s` 0, it is as of the drive's last
 * reading.
 */
int drive_archive_mark(struct drive_archive *archive, const char *serial, const char *state,
		       int64_t time_s, struct error *err);

#endif
