#include "agent/disk/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/disk/stack.h"

struct search {
	struct selection *selection;
	const struct inventory *inventory;
	char top[DISK_NAME_BYTES];  /* the device being walked down from */
	char leaf[DISK_NAME_BYTES]; /* the last one met at the bottom */
	size_t disks;
	bool out_of_memory;

	/* For a mount point: the path, and the mount on it. */
	char point[PATH_MAX], type[64], source[PATH_MAX];
	dev_t device;
};

static void remember(struct search *search, const char *name, const struct disk *disk)
{
	struct selection *selection = search->selection;
	struct selection_entry *entries =
		reallocarray(selection->entries, selection->count + 1, sizeof(*entries));

	if (!entries) {
		search->out_of_memory = true;
		return;
	}
	selection->entries = entries;
	struct selection_entry *entry = &entries[selection->count++];
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	entry->id = disk->id;
	entry->diskseq = disk->diskseq;
}

static void add_leaf(void *context, const char *name)
{
	struct search *search = context;
	const struct disk *disk = inventory_find(search->inventory, name);
	bool stacked = strcmp(search->top, name) != 0 &&
		       !sysfs_exists("/sys/block/%s/%s", name, search->top);

	snprintf(search->leaf, sizeof(search->leaf), "%s", name);
	if (!disk)
		return;
	search->disks++;
	remember(search, stacked ? search->top : strncmp(name, "loop", 4) == 0 ? name : "", disk);
}

static void add_device(void *context, const char *name)
{
	struct search *search = context;

	snprintf(search->top, sizeof(search->top), "%s", name);
	stack_each_leaf(name, add_leaf, search);
}

static void match_mount(void *context, const struct mount *mount)
{
	struct search *search = context;

	if (strcmp(mount->path, search->point) != 0)
		return;
	search->device = mount->device;
	snprintf(search->type, sizeof(search->type), "%s", mount->type);
	snprintf(search->source, sizeof(search->source), "%s", mount->source);
}

/* Not any folder: with its disk unmounted, /data would silently come to mean the root disk. */
static int add_mount(struct search *search, const char *path, struct error *err)
{
	if (!realpath(path, search->point))
		return fail(err, "%m");
	if (stack_each_mount(match_mount, search, err) < 0)
		return -1;
	if (!search->type[0])
		return fail(
			err,
			"neither a block device nor a mount point; `findmnt -T PATH` shows the mount that holds a path");
	stack_each_device_of(
		&(struct mount){search->device, search->point, search->type, search->source},
		add_device, search);
	if (!search->leaf[0])
		return fail(
			err,
			"this %s filesystem shows no block device beneath it; name the disks themselves",
			search->type);
	return 0;
}

static int add_argument(struct search *search, const char *argument, struct error *err)
{
	struct stat node;

	if (*argument && *argument != '.' && !strchr(argument, '/') &&
	    sysfs_exists("/sys/class/block/%s", argument))
		add_device(search, argument);
	else if (stat(argument, &node) < 0)
		return fail(err, "%m; `lsblk` lists the disks");
	else if (S_ISBLK(node.st_mode))
		add_device(search, stack_name_of(node.st_rdev).text);
	else if (S_ISCHR(node.st_mode))
		return fail(
			err,
			"a character device, not a disk; for NVMe name a namespace, such as /dev/nvme0n1");
	else if (add_mount(search, argument, err) < 0)
		return -1;

	if (search->out_of_memory)
		return fail_no_memory(err);
	if (search->disks)
		return 0;
	if (!search->top[0] || !search->leaf[0])
		return fail(err, "the kernel has no such block device; `lsblk` lists the disks");
	if (!sysfs_number("/sys/block/%s/size", search->leaf))
		return fail(err, "%s is empty, with no medium or backing file; attach one first",
			    search->leaf);
	return fail(
		err,
		"%s is sent no block requests, so it cannot be traced; name a disk such as NVMe, SCSI, virtio or loop",
		search->leaf);
}

int selection_add(struct selection *selection, const char *argument,
		  const struct inventory *inventory, struct error *err)
{
	struct search search = {.selection = selection, .inventory = inventory};
	char path[PATH_MAX];

	stack_reach(argument, path);
	return add_argument(&search, path, err) < 0 ? fail_at(err, "%s", argument) : 0;
}

void selection_follow(struct selection *selection, const struct inventory *inventory)
{
	for (size_t i = 0; i < selection->count; i++)
		for (size_t j = 0; j < inventory->count; j++)
			if (inventory->disks[j].diskseq == selection->entries[i].diskseq)
				selection->entries[i].id = inventory->disks[j].id;
}

struct wanted {
	const char *name;
	bool found;
};

static void match_leaf(void *context, const char *name)
{
	struct wanted *wanted = context;

	wanted->found |= strcmp(name, wanted->name) == 0;
}

bool selection_has(const struct selection *selection, const struct disk *disk)
{
	struct wanted wanted = {disk->name, false};

	for (size_t i = 0; i < selection->count; i++)
		if (strcmp(selection->entries[i].id.text, disk->id.text) == 0)
			return true;
	for (size_t i = 0; i < selection->count && !wanted.found; i++) {
		const char *name = selection->entries[i].name;

		if (*name && (i == 0 || strcmp(name, selection->entries[i - 1].name) != 0))
			stack_each_leaf(name, match_leaf, &wanted);
	}
	return wanted.found;
}

void selection_free(struct selection *selection)
{
	free(selection->entries);
	*selection = (struct selection){0};
}
