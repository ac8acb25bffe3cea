/* Walks the storage stack downwards: from a mount or any block device to the disks beneath. */
#ifndef AGENT_DISK_STACK_H
#define AGENT_DISK_STACK_H

#include <limits.h>
#include <sys/types.h>

#include "agent/disk/sysfs.h"

#define STACK_MOUNTINFO "/proc/self/mountinfo"

typedef void stack_name_fn(void *context, const char *name);

/*
 * Visits each whole device at the bottom of `name`, which may be that device. One may come twice.
 */
void stack_each_leaf(const char *name, stack_name_fn *visit, void *context);

enum stack_walk {
	STACK_GONE_TOO = 1, /* also a member that has gone, perhaps by the name of its partition */
	STACK_SERVING = 2,  /* not a member that md has failed, nor a dead path beside a live one */
};

/* The same, with any of those. */
void stack_each_leaf_of(const char *name, unsigned walk, stack_name_fn *visit, void *context);

/* The kernel's name for a device number. Empty if it has none. */
struct sysfs_text stack_name_of(dev_t device);

/* From "major:minor". */
dev_t stack_parse_device(const char *text);

struct mount {
	dev_t device;
	const char *point, *type, *source;
	const char *root; /* the folder of the filesystem that it shows */
	const char *path; /* by which this process reaches `point` */
};

/*
 * In a container, the environment's BLKCAST_HOST_ROOT says where the host's root is mounted. Then
 * only the mounts beneath it count, and their points are the host's own. This gives the path by
 * which this process reaches a path of the host's.
 */
void stack_reach(const char *host_path, char path[PATH_MAX]);

/* Fails if that variable is set, and nothing is mounted where it says. */
int stack_check_host_root(struct error *err);

/* In the order of mounting, so a later mount on the same point hides an earlier one. */
int stack_each_mount(void (*visit)(void *context, const struct mount *mount), void *context,
		     struct error *err);

bool stack_is_on_devices(const struct mount *mount);

/* Visits the block devices that a filesystem lies directly on: none, one, or with btrfs several. */
void stack_each_device_of(const struct mount *mount, stack_name_fn *visit, void *context);

#endif
