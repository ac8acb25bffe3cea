/* stalls.db, the logbook's copy on disk. Every call may wait on that disk. */
#ifndef AGENT_STALL_LOGBOOK_DB_H
#define AGENT_STALL_LOGBOOK_DB_H

#include "agent/stall/logbook.h"

#define LOGBOOK_DB_NAME "stalls.db"

/*
 * Each record's order is its row's number. A row that is not JSON is passed over. After a failure
 * the list holds what could be read. Unless `is_live`, a stall that is stored as open is ended, and
 * counts as changed.
 */
int logbook_db_read(const char *path, enum record_kind kind, bool is_live, struct record_list *list,
		    struct error *err);

/* All or nothing. A record's row is its order plus that kind's `first_rows`. */
int logbook_db_write(const char *path, const struct logbook_changes *changes,
		     const int64_t first_rows[RECORD_KINDS], struct error *err);

/* Whether an agent still writes to the file in that folder, so that its open stalls are open. */
void logbook_db_set_live(int folder);
bool logbook_db_is_live(int folder);

#endif
