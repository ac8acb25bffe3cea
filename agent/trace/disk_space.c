#include "agent/trace/disk_space.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/disk/stack.h"
#include "agent/helper/space.h"
#include "model/trace/io.h"

#define MAX_FILESYSTEMS 4096

struct tally {
	const struct helper *helper;
	struct usage *disks;
	size_t count;

	/* The mount in hand, measured only if it lies on a disk that was asked about. */
	const struct mount *mount;
	bool measured;
	struct space space;

	/* Bind mounts and subvolumes show one filesystem many times. */
	dev_t seen[MAX_FILESYSTEMS];
	size_t seen_count;
};

static void measure_mount(struct tally *tally)
{
	const char *point = tally->mount->point;
	struct error ignored; /* the feature is then unknown, which the net is told */

	tally->measured = true;
	tally->space = (struct space){0, 0};
	if (space_of_filesystem(point, &tally->space, &ignored) < 0 && errno == EACCES)
		helper_space(tally->helper, JOB_FS_SPACE, point, &tally->space, &ignored);
}

static void credit_disk(void *context, const char *name)
{
	struct tally *tally = context;

	for (struct usage *disk = tally->disks; disk < tally->disks + tally->count; disk++) {
		if (strcmp(disk->name, name) != 0)
			continue;
		if (!tally->measured)
			measure_mount(tally);
		disk->has_filesystem = true;
		disk->used += (double)tally->space.used;
		disk->size += (double)tally->space.size;
	}
}

static void credit_device(void *context, const char *name)
{
	stack_each_leaf(name, credit_disk, context);
}

static void credit_mount(void *context, const struct mount *mount)
{
	struct tally *tally = context;

	for (size_t i = 0; i < tally->seen_count; i++)
		if (tally->seen[i] == mount->device)
			return;
	tally->mount = mount;
	tally->measured = false;
	stack_each_device_of(mount, credit_device, tally);
	if (tally->measured && tally->seen_count < MAX_FILESYSTEMS)
		tally->seen[tally->seen_count++] = mount->device;
}

void usage_measure(const struct helper *helper, struct usage *disks, size_t count)
{
	struct tally tally = {.helper = helper, .disks = disks, .count = count};
	struct error ignored;
	struct space space;

	for (size_t i = 0; i < count; i++)
		disks[i] = (struct usage){.name = disks[i].name};
	if (count)
		stack_each_mount(credit_mount, &tally, &ignored);
	for (struct usage *disk = disks; disk < disks + count; disk++) {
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
