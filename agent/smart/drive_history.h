/* The SMART history as one round of polling uses it: store a reading, and get the drive's past. */
#ifndef AGENT_SMART_DRIVE_HISTORY_H
#define AGENT_SMART_DRIVE_HISTORY_H

#include "agent/core/state_dir.h"
#include "agent/smart/history_db.h"
#include "model/failure/health/risk.h"

struct drive_history {
	const struct state_dir *dir;
	struct history_db *db; /* NULL if it could not be opened */
	struct reading readings[RISK_HISTORY_DAYS + 3];
	size_t count;
};

/* After a failure the history can still be used, and knows no past. */
int drive_history_open(struct drive_history *history, const struct state_dir *dir,
		       struct error *err);

/*
 * Stores a reading. Whatever the result, `readings` then holds the drive's recent days and ends in
 * this one. `shared` says that another drive gives the same serial number.
 */
int drive_history_add(struct drive_history *history, const struct reading *now, bool shared,
		      struct error *err);

/* With `check`, a damaged file is quarantined, so that the next round starts afresh. */
void drive_history_close(struct drive_history *history, bool check);

#endif
