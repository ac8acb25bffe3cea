#include "agent/disk/inventory.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/disk/controller.h"
#include "base/clock.h"

/* A scheduler shows by its folder. Reading queue/scheduler would wait for a hung disk. */
static void find_paths(const char *name, struct disk_paths *paths)
{
	glob_t found = controller_paths(name);

	for (size_t i = 0, count = 0; i < found.gl_pathc && count < MAX_PATHS; i++) {
		paths->diskseqs[count] = sysfs_number("%s/diskseq", found.gl_pathv[i]);
		count += paths->diskseqs[count] != 0;
		paths->scheduled += sysfs_exists("%s/queue/iosched", found.gl_pathv[i]);
	}
	globfree(&found);
}

static bool is_local(const char *name)
{
	/* Files, the network, and optical and floppy drives. */
	static const char *const names[] = {"loop", "rbd", "nbd", "sr", "fd"};
	/* iSCSI and Fibre Channel. */
	static const char *const transports[] = {"/session", "/rport-"};
	struct sysfs_text place = sysfs_target("/sys/block/%s", name);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strncmp(name, names[i], strlen(names[i])) == 0)
			return false;
	for (size_t i = 0; i < COUNT_OF(transports); i++)
		if (strstr(place.text, transports[i]))
			return false;
	/* An NVMe namespace hangs from its controller, or with multipath from a set of them. */
	glob_t found = sysfs_glob(sysfs_exists("/sys/block/%s/mq", name)
					  ? "/sys/block/%s/device/transport"
					  : "/sys/block/%s/device/nvme*/transport",
				  name);
	bool fabric = strncmp(name, "nvme", 4) == 0 && found.gl_pathc &&
		      strcmp(sysfs_read("%s", found.gl_pathv[0]).text, "pcie") != 0;
	globfree(&found);
	return !fabric;
}

/* Loops and virtual disks often say that they rotate, whatever is behind them. */
static bool is_hard_disk(const char *name)
{
	struct sysfs_text model = sysfs_read("/sys/block/%s/device/model", name);

	return sysfs_number("/sys/block/%s/queue/rotational", name) && model.length &&
	       !strstr(model.text, "QEMU") && !strstr(model.text, "scsi_debug");
}

/* Request-based dm has a queue too, but its I/O shows again on the disks beneath. */
static bool describe(struct disk *disk, const char *name)
{
	*disk = (struct disk){.diskseq = sysfs_number("/sys/block/%s/diskseq", name)};
	snprintf(disk->name, sizeof(disk->name), "%s", name);
	if (!disk->diskseq || !sysfs_number("/sys/block/%s/size", name) ||
	    sysfs_number("/sys/block/%s/hidden", name) || sysfs_exists("/sys/block/%s/dm", name))
		return false;
	if (!sysfs_exists("/sys/block/%s/mq", name) && !controller_is_multipath(name))
		return false;
	find_paths(name, &disk->paths);
	return true;
}

static void recognise(struct disk *disk, const struct inventory *before)
{
	const struct disk *known = inventory_find(before, disk->name);

	if (known && known->diskseq == disk->diskseq) {
		disk->id = known->id;
		disk->claimed = known->claimed;
		disk->placed = known->placed;
		disk->model = known->model;
		disk->serial = known->serial;
		disk->seen_since_ns = known->seen_since_ns;
		disk->seeks = known->seeks;
		disk->local = known->local;
	} else {
		disk->claimed = identity_of(disk->name);
		disk->placed = identity_placed(&disk->claimed, disk->name);
		snprintf(disk->serial.text, sizeof(disk->serial.text), "%s",
			 sysfs_read("/sys/block/%s/device/serial", disk->name).text);
		disk->seen_since_ns = clock_now_ns();
		disk->model = identity_of_model(disk->name);
		disk->seeks = is_hard_disk(disk->name);
		disk->local = is_local(disk->name);
	}
}

/* Some bridges give every drive one serial number. Two disks must never share stored state. */
static void settle_identity(struct disk *disk, const struct inventory *inventory)
{
	const struct disk *end = inventory->disks + inventory->count;
	struct identity id = disk->claimed;

	for (const struct disk *other = inventory->disks; other < end; other++)
		if (other != disk && strcmp(other->claimed.text, disk->claimed.text) == 0)
			id = disk->placed;
	/* Even the place can be shared, by two namespaces or partitions of one device. */
	for (const struct disk *other = inventory->disks; other < end; other++)
		if (strcmp(other->id.text, id.text) == 0)
			snprintf(id.text, sizeof(id.text), "%.200s@%s", disk->claimed.text,
				 disk->name);
	disk->id = id;
}

int inventory_scan(struct inventory *inventory, struct error *err)
{
	glob_t found = sysfs_glob("/sys/block/*");
	struct inventory now = {calloc(found.gl_pathc + 1, sizeof(struct disk)), 0};

	for (size_t i = 0; now.disks && i < found.gl_pathc; i++)
		if (describe(&now.disks[now.count], basename(found.gl_pathv[i])))
			recognise(&now.disks[now.count++], inventory);
	globfree(&found);
	if (!now.disks)
		return fail_no_memory(err);
	for (size_t i = 0; i < now.count; i++)
		if (!now.disks[i].id.text[0])
			settle_identity(&now.disks[i], &now);
	inventory_free(inventory);
	*inventory = now;
	return 0;
}

void inventory_free(struct inventory *inventory)
{
	free(inventory->disks);
	*inventory = (struct inventory){0};
}

const struct disk *inventory_find(const struct inventory *inventory, const char *name)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (strcmp(inventory->disks[i].name, name) == 0)
			return &inventory->disks[i];
	return NULL;
}

/* Hidden NVMe paths send no uevent, but they are listed, and each new entry has a new inode. */
uint64_t inventory_stamp(void)
{
	uint64_t stamp = sysfs_number("/sys/kernel/uevent_seqnum");
	DIR *folder = opendir("/sys/block");

	if (!folder)
		return (uint64_t)clock_now_ns();
	for (const struct dirent *entry; (entry = readdir(folder));)
		stamp = stamp * 1000003 + entry->d_ino;
	closedir(folder);
	return stamp;
}
