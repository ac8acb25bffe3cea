#include "agent/space/disk_space.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/disk/stack.h"
#include "agent/helper/space.h"
#include "model/trace/io.h"

#define MAX_FILESYSTEMS 4096

struct mount_walk {
	const struct helper *helper;
	struct disk_space *disks;
	size_t count;

	/* The mount in hand, measured only if it lies on a disk that was asked about. */
	const struct mount *mount;
	bool measured;
	struct space space;

	/* Bind mounts and subvolumes show one filesystem many times. */
	dev_t seen[MAX_FILESYSTEMS];
	size_t seen_count;
};

static void measure_mount(struct mount_walk *walk)
{
	const char *point = walk->mount->point;
	struct error ignored; /* the feature is then unknown, which the net is told */

	walk->measured = true;
	walk->space = (struct space){0, 0};
	if (space_of_filesystem(point, &walk->space, &ignored) < 0 && errno == EACCES)
		helper_space(walk->helper, JOB_FS_SPACE, point, &walk->space, &ignored);
}

static void add_to_disk(void *context, const char *name)
{
	struct mount_walk *walk = context;

	for (struct disk_space *disk = walk->disks; disk < walk->disks + walk->count; disk++) {
		if (strcmp(disk->name, name) != 0)
			continue;
		if (!walk->measured)
			measure_mount(walk);
		disk->has_filesystem = true;
		disk->used += (double)walk->space.used;
		disk->size += (double)walk->space.size;
	}
}

static void add_to_device(void *context, const char *name)
{
	stack_each_leaf(name, add_to_disk, context);
}

static void add_mount(void *context, const struct mount *mount)
{
	struct mount_walk *walk = context;

	for (size_t i = 0; i < walk->seen_count; i++)
		if (walk->seen[i] == mount->device)
			return;
	walk->mount = mount;
	walk->measured = false;
	stack_each_device_of(mount, add_to_device, walk);
	if (walk->measured && walk->seen_count < MAX_FILESYSTEMS)
		walk->seen[walk->seen_count++] = mount->device;
}

void disk_space_measure(const struct helper *helper, struct disk_space *disks, size_t count)
{
	struct mount_walk walk = {.helper = helper, .disks = disks, .count = count};
	struct error ignored;
	struct space space;

	for (size_t i = 0; i < count; i++)
		disks[i] = (struct disk_space){.name = disks[i].name};
	if (count)
		stack_each_mount(add_mount, &walk, &ignored);
	for (struct disk_space *disk = disks; disk < disks + count; disk++) {
		if (!disk->has_filesystem && strncmp(disk->name, "nvme", 4) == 0 &&
		    helper_space(helper, JOB_NVME_SPACE, disk->name, &space, &ignored) == 0) {
			disk->used = (double)space.used;
			disk->size = (double)space.size;
		}
		disk->space =
			disk->size > 0
				? (uint16_t)lround(fmin(disk->used / disk->size, 1) * IO_SPACE_FULL)
				: IO_SPACE_UNKNOWN;
	}
}
