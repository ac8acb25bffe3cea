/* The stalls and events that an agent has kept, for the commands. docs/stalls.md has the fields. */
#ifndef TOOLS_STORED_H
#define TOOLS_STORED_H

#include "agent/stall/record.h"
#include "base/error.h"
#include "base/json.h"

/* At most one is set. With neither, it is the usual agent if that runs, and otherwise its files. */
struct stored_place {
	const char *run_dir, *state_dir;
};

/* Zero it to take everything. A stall is taken if any of it lies between the times. */
struct stored_filter {
	double since_s, until_s; /* since 1970 */
	const char *disk; /* a name, a /dev path, an identity or a mount point, as it was then */
};

/*
 * Returns an array of stalls by their start, or of events in the order that they were raised. It
 * is empty if the agent has stored none yet. If some may be missing, as while the state directory
 * hangs, that is logged.
 */
json_object *stored_read(enum record_kind kind, struct stored_place place,
			 struct stored_filter filter, struct error *err);

/* Takes over the array, and returns one of those that pass. */
json_object *stored_select(json_object *records, struct stored_filter filter);

/* When a stall began, or an event was raised. */
double stored_time_s(json_object *record);

#endif
