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
	bool seeks; /* a hard disk */
	bool local; /* and so traced unless the user names others */
};

/* Zero it to start. */
struct inventory {
	struct disk *disks;
	size_t count;
};

/*
 * Brings it up to date. A disk's identity is read once, since that can mean a command to the drive.
 */
int inventory_scan(struct inventory *inventory, struct error *err);
void inventory_free(struct inventory *inventory);

/* Changes whenever a scan could find another set of disks, and costs far less than one. */
uint64_t inventory_stamp(void);

/* NULL if there is none. */
const struct disk *inventory_find(const struct inventory *inventory, const char *name);

#endif
