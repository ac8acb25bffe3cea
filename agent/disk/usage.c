#include "agent/disk/usage.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/disk/stack.h"
#include "base/text.h"

/* sda1, but nvme0n1p1. */
bool usage_is_part_of(const char *part, const char *disk)
{
	size_t length = strlen(disk);

	if (!length || strncmp(part, disk, length) != 0)
		return false;
	const char *rest = part + length;
	if (!*rest)
		return true;
	if (isdigit((unsigned char)disk[length - 1]) && *rest++ != 'p')
		return false;
	return *rest && !rest[strspn(rest, "0123456789")];
}

bool usage_has_number(const struct disk_usage *usage, dev_t number)
{
	for (size_t i = 0; i < usage->number_count; i++)
		if (usage->numbers[i] == number)
			return true;
	return false;
}

static void add_number(struct disk_usage *usage, struct sysfs_text text)
{
	dev_t number = stack_parse_device(text.text);

	if (text.length && usage->number_count < USAGE_MAX_NUMBERS &&
	    !usage_has_number(usage, number))
		usage->numbers[usage->number_count++] = number;
}

void usage_note_numbers(struct disk_usage *usage)
{
	glob_t partitions = sysfs_glob("/sys/block/%s/%s*/dev", usage->name, usage->name);

	for (size_t i = usage->number_count; i-- > 0;) {
		struct sysfs_text owner = stack_name_of(usage->numbers[i]);

		if (owner.length && !usage_is_part_of(owner.text, usage->name))
			usage->numbers[i] = usage->numbers[--usage->number_count];
	}
	add_number(usage, sysfs_read("/sys/block/%s/dev", usage->name));
	for (size_t i = 0; i < partitions.gl_pathc; i++)
		add_number(usage, sysfs_read("%s", partitions.gl_pathv[i]));
	globfree(&partitions);
}

struct mount_search {
	struct disk_usage *const *usages;
	size_t count;
	char point[USAGE_POINT_BYTES]; /* of the mount in hand */
	bool serving;		       /* of the walk in hand */

	struct shown_folder {
		dev_t device;
		char *root;
	} * shown;
	size_t shown_count;
	bool out_of_memory;
};

static void add_point(struct mount_points *mounts, const char point[USAGE_POINT_BYTES],
		      bool serving)
{
	size_t i = 0;

	while (i < mounts->count && strcmp(mounts->points[i], point) != 0)
		i++;
	if (i == USAGE_MAX_MOUNTS)
		return;
	if (i == mounts->count) {
		memcpy(mounts->points[mounts->count++], point, USAGE_POINT_BYTES);
		mounts->serving[i] = false;
	}
	mounts->serving[i] |= serving;
}

static void add_to_disk(void *context, const char *name)
{
	struct mount_search *search = context;

	for (size_t i = 0; i < search->count; i++)
		if (usage_is_part_of(name, search->usages[i]->name))
			add_point(&search->usages[i]->mounts, search->point, search->serving);
}

static void add_to_device(void *context, const char *name)
{
	struct mount_search *search = context;

	search->serving = false;
	stack_each_leaf_of(name, STACK_GONE_TOO, add_to_disk, search);
	search->serving = true;
	stack_each_leaf_of(name, STACK_GONE_TOO | STACK_SERVING, add_to_disk, search);
}

/* Containers and systemd's sandbox make such mounts by the thousand. */
static bool is_within_earlier(struct mount_search *search, const struct mount *mount)
{
	for (size_t i = 0; i < search->shown_count; i++) {
		const char *root = search->shown[i].root;
		size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

		if (search->shown[i].device == mount->device &&
		    strncmp(mount->root, root, length) == 0 && mount->root[length] == '/' &&
		    mount->root[length + 1])
			return true;
	}
	struct shown_folder *shown =
		reallocarray(search->shown, search->shown_count + 1, sizeof(*shown));
	char *root = shown ? strdup(mount->root) : NULL;
	search->shown = shown ? shown : search->shown;
	if (root)
		shown[search->shown_count++] = (struct shown_folder){mount->device, root};
	search->out_of_memory |= !root;
	return false;
}

static void add_mount(void *context, const struct mount *mount)
{
	struct mount_search *search = context;

	if (!stack_is_on_devices(mount) || is_within_earlier(search, mount))
		return;
	text_copy_printable(search->point, sizeof(search->point), mount->point);
	for (size_t i = 0; i < search->count; i++)
		if (usage_has_number(search->usages[i], mount->device))
			add_point(&search->usages[i]->mounts, search->point, true);
	stack_each_device_of(mount, add_to_device, search);
}

bool usage_find_mounts(struct disk_usage *const *usages, size_t count)
{
	struct mount_search search = {usages, count};
	struct error ignored;

	for (size_t i = 0; i < count; i++)
		usages[i]->mounts.count = 0;
	bool read = stack_each_mount(add_mount, &search, &ignored) == 0;
	while (search.shown_count)
		free(search.shown[--search.shown_count].root);
	free(search.shown);
	return read && !search.out_of_memory;
}

/* A node that has gone is listed as "/dev/sda2\040(deleted)", or with no "/dev". */
bool usage_is_swap(const struct disk_usage *usage)
{
	FILE *swaps = fopen("/proc/swaps", "re");
	char line[PATH_MAX];
	bool found = false;

	while (swaps && fgets(line, sizeof(line), swaps)) {
		bool device = strstr(line, " partition");

		line[strcspn(line, " \\")] = '\0';
		found |= device && usage_is_part_of(basename(line), usage->name);
	}
	if (swaps)
		fclose(swaps);
	return found;
}

/* From the holder's side, where the link outlasts the disk. */
bool usage_is_held(const struct disk_usage *usage)
{
	glob_t links = sysfs_glob("/sys/block/*/slaves/%s*", usage->name);
	bool found = false;

	for (size_t i = 0; i < links.gl_pathc; i++)
		found |= usage_is_part_of(basename(links.gl_pathv[i]), usage->name);
	globfree(&links);
	return found;
}
