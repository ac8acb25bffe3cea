/* A set of disks as a user names them: disks, partitions, links, md or dm devices, mount points. */
#ifndef AGENT_DISK_SELECTION_H
#define AGENT_DISK_SELECTION_H

#include "agent/disk/inventory.h"

/*
 * A disk is remembered by its identity, so it is followed to a new name and its old name means
 * nothing. An array, a volume or a loop is remembered by name, so it takes in what it later holds.
 * Zero it to start.
 */
struct selection {
	struct selection_entry {
		char name[DISK_NAME_BYTES];
		struct identity id;
		uint64_t diskseq;
	} * entries;
	size_t count;
};

/* Fails, saying why, unless the argument leads to at least one disk of the inventory. */
int selection_add(struct selection *selection, const char *argument,
		  const struct inventory *inventory, struct error *err);

/* After inventory_ask, which may have given a disk its true identity. */
void selection_follow(struct selection *selection, const struct inventory *inventory);

bool selection_has(const struct selection *selection, const struct disk *disk);
void selection_free(struct selection *selection);

#endif
