/* md RAID1 arrays, as sysfs shows them, and when it is safe to flag a member write-mostly. */
#ifndef AGENT_DISK_MD_H
#define AGENT_DISK_MD_H

#include "agent/disk/sysfs.h"

#define MD_MAX_MEMBERS 32

struct md_member {
	char name[DISK_NAME_BYTES];
	uint64_t slot;
	bool in_sync, write_mostly, faulty;
	bool changing; /* its flag is being changed, perhaps for an agent since killed */
};

struct md_array {
	char name[DISK_NAME_BYTES];
	char uuid[40];
	bool syncing, degraded, write_behind;
	struct md_member members[MD_MAX_MEMBERS]; /* those that hold a slot */
	size_t count;
};

/* False unless it is a running RAID1. */
bool md_read(const char *name, struct md_array *array);

/* Of the identities of the disks beneath it, to tell when another disk has taken its slot. */
uint64_t md_disk_hash(const struct md_member *member);

/* Why the flag must not be set on that member now, or NULL if it may. */
const char *md_refusal(const struct md_array *array, const struct md_member *member);

#endif
