#include "agent/core/takeover.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/state_dir.h"
#include "base/output.h"

#define FILE_MODE_LIMIT 0640

/* A name in the folder, and what it led to when it was opened. The name may since lead elsewhere.
 */
struct entry {
	int folder;
	const char *name;
	int fd;	       /* O_PATH */
	char path[32]; /* of that descriptor */
	struct stat node;
};

static bool open_entry(struct entry *entry)
{
	entry->fd = openat(entry->folder, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	snprintf(entry->path, sizeof(entry->path), "/proc/self/fd/%d", entry->fd);
	return fstat(entry->fd, &entry->node) == 0;
}

static bool copy_to(struct output *out, int from)
{
	char block[1 << 16];
	struct error ignored;
	ssize_t got;

	while ((got = read(from, block, sizeof(block))) > 0)
		if (output_write(out, block, (size_t)got, &ignored) < 0)
			return false;
	return got == 0;
}

/* Its owner may have it open for writing, or linked from elsewhere. A copy is out of their reach.
 */
static bool replace_with_copy(const struct entry *entry)
{
	struct state_path path = state_dir_path(&(struct state_dir){entry->folder}, entry->name);
	struct error ignored;
	int from = open(entry->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (from < 0)
		return false;
	struct output *out = output_open(path.text, OUTPUT_PLAIN, &ignored);
	bool copied = out && copy_to(out, from);
	close(from);
	if (!copied)
		output_discard(out);
	if (!copied || output_commit(out, &ignored) < 0)
		return false;
	utimensat(entry->folder, entry->name,
		  (struct timespec[]){entry->node.st_atim, entry->node.st_mtim},
		  AT_SYMLINK_NOFOLLOW);
	return true;
}

/* The mode is set while root owns it, as a service may lack the right to do so otherwise. */
static bool give_file(const struct entry *entry, struct ownership wanted)
{
	if (entry->node.st_uid != wanted.user &&
	    (chown(entry->path, geteuid(), (gid_t)-1) < 0 ||
	     chmod(entry->path, wanted.mode & FILE_MODE_LIMIT) < 0))
		return false;
	return chown(entry->path, wanted.user, wanted.group) == 0;
}

/* `former` is the user from whom the folder was just taken, or else -1. True for a removal. */
static bool take_entry(struct entry *entry, struct ownership wanted, uid_t former)
{
	const struct stat *node = &entry->node;

	if (!open_entry(entry) || S_ISDIR(node->st_mode))
		return false;
	if (output_is_temporary(entry->name)) {
		unlinkat(entry->folder, entry->name, 0);
		return false;
	}
	if (!S_ISREG(node->st_mode))
		return node->st_uid != geteuid() && unlinkat(entry->folder, entry->name, 0) == 0;
	/* With no room for a copy, the file itself must do. */
	if (node->st_uid == former && replace_with_copy(entry)) {
		close(entry->fd);
		if (!open_entry(entry))
			return false;
	}
	/* One with a second name may be anyone's. */
	if (node->st_nlink == 1 && (node->st_uid != wanted.user || node->st_gid != wanted.group))
		give_file(entry, wanted);
	return false;
}

static int take_entries(int folder, struct ownership wanted, uid_t former)
{
	struct dirent **names;
	int count = scandirat(folder, ".", &names, NULL, NULL), removed = 0;

	for (int i = 0; i < count; i++) {
		struct entry entry = {folder, names[i]->d_name};

		removed += take_entry(&entry, wanted, former);
		if (entry.fd >= 0)
			close(entry.fd);
		free(names[i]);
	}
	if (count < 0)
		return -1;
	free(names);
	return removed;
}

int takeover_folder(int folder, struct ownership wanted)
{
	struct stat node;

	if (fstat(folder, &node) < 0)
		return -1;
	bool is_foreign = node.st_uid != wanted.user && node.st_uid != geteuid();
	/* Root holds it meanwhile, so that its names stay as they are. */
	if (is_foreign && fchown(folder, geteuid(), getegid()) < 0)
		return -1;
	if ((is_foreign || node.st_uid == geteuid()) && (node.st_mode & 07777) != wanted.mode &&
	    fchmod(folder, wanted.mode) < 0)
		fchmod(folder,
		       wanted.mode & 0777); /* systemd's RestrictSUIDSGID refuses the rest */
	int removed = take_entries(folder, wanted, is_foreign ? node.st_uid : (uid_t)-1);
	if (removed < 0 || (node.st_uid == wanted.user && node.st_gid == wanted.group))
		return removed;
	return fchown(folder, wanted.user, wanted.group) == 0 || node.st_uid == wanted.user
		       ? removed
		       : -1;
}
