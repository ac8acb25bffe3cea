/*
 * The survey thread: keeps the fleet in step with the host's disks, and measures how full they are.
 */
#ifndef AGENT_CORE_HOTPLUG_H
#define AGENT_CORE_HOTPLUG_H

#include "agent/core/disk_table.h"
#include "agent/core/worker.h"
#include "agent/disk/selection.h"

/* Zero it to start. */
struct survey {
	struct worker worker;
	struct inventory inventory;
	struct selection named, excluded;
	const char *absent[MAX_RINGS]; /* exclusions that lead to no disk yet */
	size_t absent_count;
	struct fleet *fleet;
	struct worker *listener;
	uint64_t stamp; /* of the disks and their counts, at the last look */
	bool stirred;	/* devices have changed since the last scan */
	int64_t scan_at_ns, measure_at_ns;
};

/*
 * Resolves what the user named, both lists ending in NULL. Fails if that leaves nothing to trace.
 */
int survey_choose(struct survey *survey, char *const *named, char *const *excluded,
		  struct error *err);

/* Adds the chosen disks, failing if one cannot be traced. */
int survey_first(struct survey *survey, struct fleet *fleet, struct error *err);

/* Goes on in the background, waking `listener` for each new disk. Stop it through its worker. */
int survey_start(struct survey *survey, struct worker *listener, struct error *err);

/* Also empties the fleet. */
void survey_free(struct survey *survey);

#endif
