/*
 * What rests on a disk: mounts, swap, arrays and volumes. It is all read from /proc and /sys, never
 * from a filesystem, and it can still be read once the disk has gone: the kernel keeps the name and
 * the device numbers of a disk that is in use.
 */
#ifndef AGENT_DISK_USAGE_H
#define AGENT_DISK_USAGE_H

#include <sys/types.h>

#include "agent/disk/sysfs.h"

#define USAGE_MAX_NUMBERS 257 /* the disk's and its partitions' */
#define USAGE_MAX_MOUNTS 32
#define USAGE_POINT_BYTES 256 /* a longer path is cut short */

struct mount_points {
	size_t count;
	char points[USAGE_MAX_MOUNTS][USAGE_POINT_BYTES]; /* printable UTF-8 */
	bool serving[USAGE_MAX_MOUNTS]; /* false if it gets none of its I/O, as md has failed it */
};

/* Set the name, and zero the rest. */
struct disk_usage {
	char name[DISK_NAME_BYTES];
	size_t number_count;
	dev_t numbers[USAGE_MAX_NUMBERS];
	struct mount_points mounts;
};

/* Adds the disk's present device numbers. An old one stays until it passes to another device. */
void usage_note_numbers(struct disk_usage *usage);
bool usage_has_number(const struct disk_usage *usage, dev_t number);

/*
 * Fills in the mounts of each, through partitions, md, dm and btrfs. A bind mount of a folder
 * within an earlier mount is left out. Returns false if memory or /proc failed, and they may be
 * incomplete.
 */
bool usage_find_mounts(struct disk_usage *const *usages, size_t count);

/* Whether it or a partition is swap, and whether an md, dm or bcache device is built on either. */
bool usage_is_swap(const struct disk_usage *usage);
bool usage_is_held(const struct disk_usage *usage);

/* Whether `part` is the kernel's name for that disk, or for a partition of it. */
bool usage_is_part_of(const char *part, const char *disk);

#endif
