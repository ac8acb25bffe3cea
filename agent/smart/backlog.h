/*
 * Readings that the history has not yet taken. Those that have to wait are also appended to a file,
 * so that they outlive the agent. Adding one to the history twice does no harm.
 */
#ifndef AGENT_SMART_BACKLOG_H
#define AGENT_SMART_BACKLOG_H

#include <stdio.h>

#include "agent/core/state_dir.h"
#include "agent/smart/history_db.h"

#define BACKLOG_NAME "smart-backlog.jsonl"
#define BACKLOG_MAX_BYTES ((size_t)32 << 20)

struct polled_reading {
	struct reading reading;
	bool shared; /* as for history_db_find */
	bool merge;  /* the drive is due for history_db_merge */
};

/* Zero it to start. */
struct backlog {
	struct backlog_line *first, *last;
	size_t count, bytes;
};

/* Returns false if memory is short. */
bool backlog_add(struct backlog *backlog, const struct polled_reading *polled);

/* Moves all of `from` to the end. */
void backlog_take(struct backlog *backlog, struct backlog *from);

/* Adds what an earlier agent left. A line that a crash cut short is passed over. */
int backlog_load(struct backlog *backlog, const struct state_dir *dir, struct error *err);

/* Appends to the file those that are not yet in it. */
int backlog_save(struct backlog *backlog, const struct state_dir *dir, struct error *err);

/* Adds all to the history in one transaction. If that succeeds, it empties itself and the file. */
int backlog_store(struct backlog *backlog, struct history_db *history, const struct state_dir *dir,
		  struct error *err);

/* Writes those of that drive, as lines for recent_days_recall. */
void backlog_put_lines(const struct backlog *backlog, const struct polled_reading *drive, FILE *to);

void backlog_free(struct backlog *backlog);

#endif
