/* The hot-plug thread: keeps the disk table in step with the host's disks. */
#ifndef AGENT_HOTPLUG_HOTPLUG_H
#define AGENT_HOTPLUG_HOTPLUG_H

#include "agent/core/worker.h"
#include "agent/disk/selection.h"
#include "agent/hotplug/host_changes.h"
#include "agent/hotplug/presence.h"

/* Zero it to start. */
struct hotplug {
	struct worker worker;
	struct inventory inventory;
	struct selection named, excluded;
	const char *absent[MAX_RINGS]; /* exclusions that lead to no disk yet */
	size_t absent_count;
	struct disk_table *table;
	struct tracing *tracing;
	struct presence *presence;
	struct host_changes changes;
	uint64_t stamp; /* of the disks and their counts, at the last look */
	bool changed;	/* devices have changed since the last scan */
	bool mounts_changed;
	bool unanswered; /* some disk has yet to say what it is */
	int64_t scan_at_ns, mounts_read_ns;
};

/*
 * Resolves what the user named, both lists ending in NULL. Fails if that leaves nothing to trace.
 */
int hotplug_choose(struct hotplug *hotplug, char *const *named, char *const *excluded,
		   struct error *err);

/* Adds the chosen disks, failing if one cannot be traced. */
int hotplug_add_disks(struct hotplug *hotplug, struct presence *presence, struct error *err);

/* Goes on in the background. Stop it through its worker. */
int hotplug_start(struct hotplug *hotplug, struct error *err);

/* Also empties the disk table. */
void hotplug_free(struct hotplug *hotplug);

#endif
