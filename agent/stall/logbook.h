/*
 * Every stall and event that is kept, in memory and within a fixed size. The socket answers from
 * here and stalls.db only mirrors it, so no answer waits for a disk. Any thread may make any call,
 * and none holds the lock for longer than a copy takes.
 */
#ifndef AGENT_STALL_LOGBOOK_H
#define AGENT_STALL_LOGBOOK_H

#include <pthread.h>

#include "agent/stall/record.h"
#include "base/error.h"
#include "base/json.h"

/* The records of one kind. Those of this run have orders from 0 up, and older ones below 0. */
struct shelf {
	struct record_list list;
	size_t bytes, most_bytes;
	int64_t next_order;
	uint64_t drops, saved_drops;
};

struct logbook {
	pthread_mutex_t lock;
	struct shelf shelves[RECORD_KINDS];
	const char *folder; /* of the traces, as the operator knows it */
	bool loaded, unsaved;
	struct error problem; /* why it cannot be loaded or saved; empty if it can */
};

/* Stalls get a sixteenth of `space_bytes`, and events a quarter of that. */
void logbook_init(struct logbook *logbook, const char *folder, uint64_t space_bytes);
void logbook_free(struct logbook *logbook);

/*
 * Returns the new record's order. To make room it drops the oldest events, or the stalls of least
 * worth, but neither the newest nor an open one.
 */
int64_t logbook_add(struct logbook *logbook, enum record_kind kind, const char *text);

/* For a stall that was open. Without `save`, the change alone is no reason to write to disk. */
void logbook_update(struct logbook *logbook, int64_t order, const char *text, bool save);

/* Adds `stalls`, which is the open and the latest ones, and `stall_store` to the status. */
void logbook_describe(struct logbook *logbook, json_object *status);

/*
 * The answer on the socket, a piece at a time, each to be freed. Its first line says whether older
 * records are missing, then comes a line for each record, and an empty line ends it. Start the
 * cursor at 0. NULL follows the last piece.
 */
char *logbook_next_piece(struct logbook *logbook, enum record_kind kind, uint64_t *cursor);

/* The rest is for the thread that loads and saves. */

/* Takes over the lists, whose orders are below 0. */
void logbook_take_loaded(struct logbook *logbook, struct record_list loaded[RECORD_KINDS]);

bool logbook_is_loaded(struct logbook *logbook);
bool logbook_is_unsaved(struct logbook *logbook);

/* What the file must be told. */
struct logbook_changes {
	/* Every record, with no text unless it has changed. */
	struct record_list lists[RECORD_KINDS];
	uint64_t drops[RECORD_KINDS];
	bool has_drops[RECORD_KINDS];
};

/* False if out of memory. Always follow it with logbook_end_save. */
bool logbook_begin_save(struct logbook *logbook, struct logbook_changes *changes);
void logbook_end_save(struct logbook *logbook, struct logbook_changes *changes, bool saved);

/* For when the file has gone: every record counts as changed. */
void logbook_forget_saves(struct logbook *logbook);

/* NULL for none. Returns whether there was none before. */
bool logbook_set_problem(struct logbook *logbook, const struct error *problem);

/* The worth of the stall whose trace has that name, or -INFINITY if it is no longer kept. */
double logbook_trace_worth(struct logbook *logbook, const char *trace);
void logbook_mark_trace(struct logbook *logbook, const char *trace, bool exists);

#endif
