/*
 * The disks that can be traced: those at the bottom of the stack, which the kernel sends requests.
 */
#ifndef AGENT_DISK_INVENTORY_H
#define AGENT_DISK_INVENTORY_H

#include "agent/disk/identity.h"
#include "agent/disk/paths.h"
#include "agent/disk/sysfs.h"

struct disk {
	char name[DISK_NAME_BYTES];
	uint64_t diskseq; /* new whenever the name passes to another disk or medium */
	struct identity id;
	/*
	 * What it says of itself, and that with its place. `id` is the second if another says the
	 * same.
	 */
	struct identity claimed, placed;
	struct identity model;
	struct identity serial; /* an NVMe controller's, by which its SMART data is matched */
	int64_t seen_since_ns;
	struct disk_paths paths;
	bool rotational; /* so it says, as flash behind a controller or hypervisor often does */
	bool local;	 /* and so traced unless the user names others */

	/* What only inventory_ask finds out, and its question while that is unanswered. */
	bool lacks_identity, lacks_rotational;
	struct errand *question;
};

/* Zero it to start. */
struct inventory {
	struct disk *disks;
	size_t count;
};

/*
 * Brings it up to date, reading nothing that waits for a disk. So a virtio disk, whose serial
 * number takes a command, is at first known as "unidentified:NAME", and none is `rotational`.
 */
int inventory_scan(struct inventory *inventory, struct error *err);

/*
 * Finds out the rest, once for each disk: every identity, and whether each `wanted` disk rotates.
 * It starts threads, and waits a second at most. Returns whether a later call may find out more.
 */
bool inventory_ask(struct inventory *inventory, bool (*wanted)(void *context, const struct disk *),
		   void *context);

void inventory_free(struct inventory *inventory);

/* Changes whenever a scan could find another set of disks, and costs far less than one. */
uint64_t inventory_stamp(void);

/* NULL if there is none. */
const struct disk *inventory_find(const struct inventory *inventory, const char *name);

#endif
