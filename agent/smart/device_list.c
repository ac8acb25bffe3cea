#include "agent/smart/device_list.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "agent/disk/stack.h"

struct search {
	const char *name; /* the kernel's, of a disk or an NVMe controller */
	bool found;
};

static void compare_leaf(void *context, const char *leaf)
{
	struct search *search = context;

	/* A namespace's device is its controller, or a subsystem with a link to each controller. */
	search->found |= strcmp(leaf, search->name) == 0 ||
			 strcmp(basename(sysfs_target("/sys/block/%s/device", leaf).text),
				search->name) == 0 ||
			 (strncmp(leaf, "nvme", 4) == 0 &&
			  sysfs_exists("/sys/block/%s/device/%s", leaf, search->name));
}

/* A node that does not exist stands for itself. */
static struct sysfs_text resolve(const char *path)
{
	struct sysfs_text target = sysfs_target("%s", path);

	if (!target.text[0])
		snprintf(target.text, sizeof(target.text), "%s", path);
	return target;
}

static bool covers(const char *exclusion, const struct smart_device *device)
{
	struct smart_device excluded;
	struct error ignored;

	if (smart_device_parse(exclusion, &excluded, &ignored) < 0 ||
	    (smart_device_is_behind(&excluded) && !smart_device_may_be(device, excluded.type)))
		return false;
	struct sysfs_text node = resolve(excluded.name), polled = resolve(device->name);
	struct search search = {basename(polled.text), strcmp(node.text, polled.text) == 0};
	if (sysfs_exists("/sys/class/block/%s", basename(node.text)))
		stack_each_leaf(basename(node.text), compare_leaf, &search);
	return search.found;
}

bool device_is_excluded(struct device_choice choice, const struct smart_device *device)
{
	for (char *const *exclusion = choice.excluded; exclusion && *exclusion; exclusion++)
		if (covers(*exclusion, device))
			return true;
	return false;
}

void device_name_nvme_subsystem(const struct smart_device *device, char wwn[READING_WWN_BYTES])
{
	struct sysfs_text node = resolve(device->name);
	glob_t own = sysfs_glob("/sys/class/nvme-subsystem/*/%s/subsysnqn", basename(node.text));

	if (own.gl_pathc == 1) {
		struct sysfs_text nqn = sysfs_read("%s", own.gl_pathv[0]);
		int folder = (int)(strstr(own.gl_pathv[0], basename(node.text)) - own.gl_pathv[0]);
		glob_t all = sysfs_glob("%.*snvme*/cntlid", folder, own.gl_pathv[0]);

		if (all.gl_pathc > 1 && nqn.length)
			snprintf(wwn, READING_WWN_BYTES, "%08lx%08lx",
				 crc32_z(0, (const Bytef *)nqn.text, nqn.length),
				 adler32_z(1, (const Bytef *)nqn.text, nqn.length));
		globfree(&all);
	}
	globfree(&own);
}

struct making {
	struct device_list *list;
	struct device_choice choice;
	size_t named;		      /* how many at the start of the list */
	bool used[POLLER_MAX_DRIVES]; /* by exclusion */
};

/* Naming a device that the scan finds gives it another type. */
static bool is_overruled(const struct making *making, const struct smart_device *device)
{
	for (size_t i = 0; i < making->named; i++) {
		const struct smart_device *named = &making->list->devices[i];

		if (strcmp(resolve(named->name).text, resolve(device->name).text) == 0 &&
		    (smart_device_may_be(device, named->type) ||
		     !(smart_device_is_behind(named) || smart_device_is_behind(device))))
			return true;
	}
	return false;
}

static void add_device(void *context, const struct smart_device *device)
{
	struct making *making = context;
	struct device_list *list = making->list;
	char *const *exclusions = making->choice.excluded;
	bool left_out = false;

	for (size_t i = 0; exclusions && exclusions[i]; i++)
		if (covers(exclusions[i], device))
			left_out = making->used[i % POLLER_MAX_DRIVES] = true;
	for (size_t i = 0; i < list->count; i++)
		left_out |= smart_device_equal(&list->devices[i], device);
	if (left_out || is_overruled(making, device))
		return;
	if (list->count < POLLER_MAX_DRIVES)
		list->devices[list->count++] = *device;
	else
		list->overflowed = true;
}

int device_list_make(struct device_list *list, const struct poller *poller,
		     struct device_choice choice, struct error *err)
{
	struct making making = {list, choice};
	struct smart_device device;

	memset(list, 0, sizeof(*list));
	for (char *const *named = choice.named; named && *named; named++) {
		if (smart_device_parse(*named, &device, err) < 0)
			return -1;
		add_device(&making, &device);
	}
	making.named = list->count;
	if (poller_scan(poller, add_device, &making, err) < 0)
		return -1;
	for (size_t i = 0; choice.excluded && choice.excluded[i]; i++)
		if (!making.used[i % POLLER_MAX_DRIVES])
			list->idle_exclusion = choice.excluded[i];
	return 0;
}
