#include "agent/disk/inventory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/disk/controller.h"
#include "base/clock.h"
#include "base/errand.h"

#define PATIENCE_NS NS_PER_S

/* With NVMe multipath, I/O is submitted to the disk itself, and issued on one of its paths. */
static void find_paths(const char *name, uint64_t own, struct disk_paths *paths)
{
	glob_t found = controller_paths(name);

	paths->diskseqs[0] = own;
	for (size_t i = 0, count = 1; i < found.gl_pathc && count < MAX_PATHS; i++) {
		uint64_t diskseq = sysfs_number("%s/diskseq", found.gl_pathv[i]);

		if (diskseq && diskseq != own)
			paths->diskseqs[count++] = diskseq;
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
	find_paths(name, disk->diskseq, &disk->paths);
	return true;
}

static void claim(struct disk *disk, struct identity claimed)
{
	disk->claimed = claimed;
	disk->placed = identity_placed(&claimed, disk->name);
	disk->id = (struct identity){""};
}

static struct identity first_identity(struct disk *disk)
{
	struct identity stand_in;

	disk->lacks_identity = sysfs_exists("/sys/block/%s/serial", disk->name);
	snprintf(stand_in.text, sizeof(stand_in.text), "unidentified:%s", disk->name);
	return disk->lacks_identity ? stand_in : identity_of(disk->name);
}

static void recognise(struct disk *disk, struct inventory *before)
{
	struct disk *known = (struct disk *)inventory_find(before, disk->name);

	if (known && known->diskseq == disk->diskseq) {
		known->paths = disk->paths;
		*disk = *known;
		known->question = NULL;
	} else {
		claim(disk, first_identity(disk));
		snprintf(disk->serial.text, sizeof(disk->serial.text), "%s",
			 sysfs_read("/sys/block/%s/device/serial", disk->name).text);
		disk->seen_since_ns = clock_now_ns();
		disk->model = identity_of_model(disk->name);
		disk->lacks_rotational = true;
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

static void settle_identities(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (!inventory->disks[i].id.text[0])
			settle_identity(&inventory->disks[i], inventory);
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
	settle_identities(&now);
	inventory_free(inventory);
	*inventory = now;
	return 0;
}

/* Reading anything in queue/ takes a lock that is held while a queue is being frozen. */
static void read_answers(struct disk *disk)
{
	if (disk->lacks_identity)
		disk->claimed = identity_of(disk->name);
	if (disk->lacks_rotational)
		disk->rotational = sysfs_number("/sys/block/%s/queue/rotational", disk->name);
	disk->diskseq = sysfs_number("/sys/block/%s/diskseq", disk->name);
}

/*
 * A process cannot exit while one of its threads waits on a disk, so a disk that may have hung is
 * asked by a child. One that holds no request has not, and a host may have a thousand of those.
 */
static void answer(void *context)
{
	struct disk *disk = context;
	int ends[2];

	if (!controller_in_flight(disk->name) || pipe2(ends, O_CLOEXEC) < 0) {
		read_answers(disk);
		return;
	}
	pid_t child = fork();
	if (child == 0) {
		dup2(ends[1], 0);
		closefrom(1);
		read_answers(disk);
		_exit(write(0, disk, sizeof(*disk)) < 0);
	}
	close(ends[1]);
	if (read(ends[0], disk, sizeof(*disk)) != sizeof(*disk))
		disk->diskseq = 0;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

static void take_answer(struct disk *disk, int64_t deadline_ns)
{
	const struct disk *answered = errand_result(disk->question, deadline_ns);

	if (!answered)
		return;
	/* One that has gone meanwhile has told nothing. */
	if (answered->diskseq == disk->diskseq) {
		if (disk->lacks_identity)
			claim(disk, answered->claimed);
		disk->rotational = answered->rotational;
		disk->lacks_identity = disk->lacks_rotational = false;
	}
	errand_drop(disk->question);
	disk->question = NULL;
}

bool inventory_ask(struct inventory *inventory, bool (*wanted)(void *context, const struct disk *),
		   void *context)
{
	struct disk *end = inventory->disks + inventory->count;
	int64_t deadline_ns = 0;
	bool waiting = false;

	for (struct disk *disk = inventory->disks; disk < end; disk++) {
		if (disk->question ||
		    !(disk->lacks_identity || (disk->lacks_rotational && wanted(context, disk))))
			continue;
		disk->question = errand_start(answer, disk, sizeof(*disk));
		waiting |= !disk->question;
		deadline_ns = clock_now_ns() + PATIENCE_NS;
	}
	for (struct disk *disk = inventory->disks; disk < end; disk++) {
		if (disk->question)
			take_answer(disk, deadline_ns);
		waiting |= disk->question != NULL;
	}
	settle_identities(inventory);
	return waiting;
}

void inventory_free(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->count; i++)
		errand_drop(inventory->disks[i].question);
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
