#include "agent/helper/md_flag.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/disk/md.h"

int md_flag(const char *array_name, const char *member_name, bool set, struct error *err)
{
	const char *word = set ? "writemostly" : "-writemostly";
	struct md_array array = {0};
	char path[128];
	size_t at = 0;

	if (!md_read(array_name, &array))
		return fail(err, "%.40s is not a running RAID1 array", array_name);
	while (at < array.count && strcmp(array.members[at].name, member_name) != 0)
		at++;
	if (at == array.count)
		return fail(err, "%.40s is not a member of %s", member_name, array.name);
	const char *refusal = set ? md_refusal(&array, &array.members[at]) : NULL;
	if (refusal)
		return fail(err, "%s", refusal);
	snprintf(path, sizeof(path), "/sys/block/%s/md/dev-%s/state", array.name,
		 array.members[at].name);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
	int result = fd < 0 || write(fd, word, strlen(word)) < 0 ? fail(err, "%s: %m", path) : 0;
	if (fd >= 0)
		close(fd);
	return result;
}
