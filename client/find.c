/* From a file to the device number that the board knows its storage by. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "client/blkcast.h"

/* Each btrfs subvolume has a device number of its own. The agent knows only the filesystem's. */
static uint64_t device_of_mount(uint64_t mount_id, uint64_t otherwise)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL, *rest;
	size_t room = 0;

	while (mounts && getline(&line, &room, mounts) > 0) {
		if (strtoull(line, &rest, 10) != mount_id || !(rest = strchr(rest + 1, ' ')))
			continue;
		unsigned major = (unsigned)strtoul(rest, &rest, 10);
		otherwise = makedev(major, (unsigned)strtoul(rest + 1, NULL, 10));
		break;
	}
	free(line);
	if (mounts)
		fclose(mounts);
	return otherwise;
}

static int find(int fd, const char *path, int flags, struct blkcast_disk *disk)
{
	struct statx file;

	disk->device = 0;
	if (statx(fd, path, flags, STATX_TYPE | STATX_MNT_ID, &file) < 0)
		return -errno;
	disk->device = S_ISBLK(file.stx_mode) ? makedev(file.stx_rdev_major, file.stx_rdev_minor)
					      : makedev(file.stx_dev_major, file.stx_dev_minor);
	if (major(disk->device) == 0 && file.stx_mask & STATX_MNT_ID)
		disk->device = device_of_mount(file.stx_mnt_id, disk->device);
	return 0;
}

int blkcast_find_path(const char *path, struct blkcast_disk *disk)
{
	return find(AT_FDCWD, path, 0, disk);
}

int blkcast_find_fd(int fd, struct blkcast_disk *disk)
{
	return find(fd, "", AT_EMPTY_PATH, disk);
}
