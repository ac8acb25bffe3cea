#include "agent/helper/space.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NVME_IDENTIFY 0x06	    /* with CNS 0: the namespace */
#define NVME_THIN_PROVISIONING 0x01 /* in NSFEAT */

struct namespace_identity {
	uint64_t size, capacity, used;
	uint8_t features;
	uint8_t rest[4071];
};

int space_of_filesystem(const char *mount_point, struct space *space, struct error *err)
{
	struct statvfs fs;

	if (statvfs(mount_point, &fs) < 0)
		return fail(err, "%s: %m", mount_point);
	*space =
		(struct space){(fs.f_blocks - fs.f_bfree) * fs.f_frsize, fs.f_blocks * fs.f_frsize};
	return 0;
}

struct space space_of_identity(const void *data)
{
	struct namespace_identity identity;

	memcpy(&identity, data, sizeof(identity));
	return identity.features & NVME_THIN_PROVISIONING
		       ? (struct space){le64toh(identity.used), le64toh(identity.capacity)}
		       : (struct space){0, 0};
}

int space_of_namespace(const char *name, struct space *space, struct error *err)
{
	struct namespace_identity identity = {0};
	char path[64];

	if (strncmp(name, "nvme", 4) != 0 || strlen(name) > 32 ||
	    name[4 + strspn(name + 4, "0123456789n")])
		return fail(err, "\"%.40s\" is not an NVMe namespace", name);
	snprintf(path, sizeof(path), "/dev/%.32s", name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return fail(err, "%s: %m", path);
	int id = ioctl(fd, NVME_IOCTL_ID);
	struct nvme_admin_cmd command = {
		.opcode = NVME_IDENTIFY,
		.nsid = (uint32_t)id,
		.addr = (uintptr_t)&identity,
		.data_len = sizeof(identity),
	};
	int status = id > 0 ? ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command) : -1;
	close(fd);
	if (status != 0)
		return fail(err, "%s: the drive did not identify the namespace", path);
	*space = space_of_identity(&identity);
	return 0;
}
