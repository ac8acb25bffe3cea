#include "agent/disk/md.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/disk/identity.h"
#include "agent/disk/stack.h"
#include "base/units.h"

static bool is_locked(const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/state", folder);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	/* A test for a write lock, which only root could have taken. */
	struct flock lock = {.l_type = F_RDLCK};
	bool locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	if (fd >= 0)
		close(fd);
	return locked;
}

static void read_member(struct md_array *array, const char *folder)
{
	struct md_member *member = &array->members[array->count];
	bool changing = is_locked(folder);
	struct sysfs_text state = sysfs_read("%s/state", folder);

	if (array->count == MD_MAX_MEMBERS ||
	    !parse_count(sysfs_read("%s/slot", folder).text, UINT32_MAX, &member->slot))
		return;
	snprintf(member->name, sizeof(member->name), "%s", basename(folder) + strlen("dev-"));
	member->changing = changing;
	member->faulty = strstr(state.text, "faulty");
	member->in_sync = strstr(state.text, "in_sync") && !member->faulty;
	member->write_mostly = strstr(state.text, "write_mostly");
	array->count++;
}

bool md_read(const char *name, struct md_array *array)
{
	if (strncmp(name, "md", 2) != 0 || strpbrk(name, "/*?[\\") ||
	    strcmp(sysfs_read("/sys/block/%s/md/level", name).text, "raid1") != 0)
		return false;
	*array = (struct md_array){
		.syncing =
			strcmp(sysfs_read("/sys/block/%s/md/sync_action", name).text, "idle") != 0,
		.degraded = strcmp(sysfs_read("/sys/block/%s/md/degraded", name).text, "0") != 0,
		.write_behind = sysfs_number("/sys/block/%s/md/bitmap/backlog", name) > 0,
	};
	snprintf(array->name, sizeof(array->name), "%s", name);
	snprintf(array->uuid, sizeof(array->uuid), "%s",
		 sysfs_read("/sys/block/%s/md/uuid", name).text);
	glob_t found = sysfs_glob("/sys/block/%s/md/dev-*", name);
	for (size_t i = 0; i < found.gl_pathc; i++)
		read_member(array, found.gl_pathv[i]);
	globfree(&found);
	return array->uuid[0];
}

static void hash_leaf(void *context, const char *name)
{
	struct identity id = identity_of(name);

	*(uint64_t *)context ^= crc32_z(0, (const Bytef *)id.text, strlen(id.text));
}

uint64_t md_disk_hash(const struct md_member *member)
{
	uint64_t hash = 0;

	stack_each_leaf(member->name, hash_leaf, &hash);
	return hash;
}

const char *md_refusal(const struct md_array *array, const struct md_member *member)
{
	if (member->write_mostly)
		return "someone else has already flagged it";
	if (array->degraded || !member->in_sync)
		return "the array is degraded";
	if (array->syncing)
		return "the array is syncing";
	if (array->write_behind)
		return "write-behind is on, so its writes would be acknowledged early";
	for (size_t i = 0; i < array->count; i++)
		if (&array->members[i] != member && array->members[i].in_sync &&
		    !array->members[i].write_mostly)
			return NULL;
	return "it is the last member that takes reads";
}
