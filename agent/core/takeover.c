#include "agent/core/takeover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/state_dir.h"
#include "base/output.h"

#define FILE_MODE_LIMIT 0640

/* A name in the folder, and what it led to when it was opened. */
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

/*
 * An earlier user may have the file open for writing, or linked from elsewhere. `holder` had the
 * folder, and is root if an earlier takeover was cut short. A file with a second name may be
 * anyone's, and is left alone unless it is the holder's.
 */
static bool needs_copy(const struct stat *file, uid_t holder, uid_t wanted)
{
	return holder != wanted && file->st_uid != wanted && file->st_uid != geteuid() &&
	       (file->st_nlink == 1 || file->st_uid == holder);
}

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

/* Returns whether it removed a link or special file. */
static bool take_entry(struct entry *entry, struct ownership wanted, uid_t holder)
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
	if (needs_copy(node, holder, wanted.user) && replace_with_copy(entry)) {
		close(entry->fd);
		if (!open_entry(entry))
			return false;
	}
	if (node->st_nlink == 1 && (node->st_uid != wanted.user || node->st_gid != wanted.group))
		give_file(entry, wanted);
	return false;
}

static int take_entries(int folder, struct ownership wanted, uid_t holder)
{
	struct dirent **names;
	int count = scandirat(folder, ".", &names, NULL, NULL), removed = 0;

	for (int i = 0; i < count; i++) {
		struct entry entry = {folder, names[i]->d_name};

		removed += take_entry(&entry, wanted, holder);
		if (entry.fd >= 0)
			close(entry.fd);
		free(names[i]);
	}
	if (count < 0)
		return -1;
	free(names);
	return removed;
}

static int take_folder(int folder, const struct stat *node, struct ownership wanted)
{
	bool is_foreign = node->st_uid != wanted.user && node->st_uid != geteuid();

	/* Root holds it meanwhile, so that its names stay as they are. */
	if (is_foreign && fchown(folder, geteuid(), getegid()) < 0)
		return -1;
	/* systemd's RestrictSUIDSGID refuses all but the plain bits. */
	if ((is_foreign || node->st_uid == geteuid()) && (node->st_mode & 07777) != wanted.mode &&
	    fchmod(folder, wanted.mode) < 0)
		fchmod(folder, wanted.mode & 0777);
	int removed = take_entries(folder, wanted, node->st_uid);
	if (removed < 0 || (node->st_uid == wanted.user && node->st_gid == wanted.group))
		return removed;
	return fchown(folder, wanted.user, wanted.group) == 0 || node->st_uid == wanted.user
		       ? removed
		       : -1;
}

int takeover_folder(int folder, struct ownership wanted)
{
	struct stat node;

	if (fstat(folder, &node) < 0)
		return -1;
	if (node.st_uid != wanted.user)
		flock(folder, LOCK_EX);
	int removed = take_folder(folder, &node, wanted), cause = errno;
	flock(folder, LOCK_UN);
	errno = cause;
	return removed;
}

void takeover_hold_off(int folder)
{
	flock(folder, LOCK_SH);
}
