#include "agent/core/directories.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/output.h"
#include "base/units.h"

#define RUN_MODE 0750

static int open_directory(const char *path, mode_t mode, gid_t group, struct error *err)
{
	char parent[PATH_MAX];

	/* On a frozen filesystem even a needless mkdir would wait. */
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	snprintf(parent, sizeof(parent), "%s", path);
	for (size_t i = 1; *parent && parent[i]; i++) {
		if (parent[i] != '/' || !parent[i + strspn(parent + i, "/")])
			continue;
		parent[i] = '\0';
		mkdir(parent, 0755);
		parent[i] = '/';
	}
	bool made = mkdir(path, 0700) == 0;
	fd = made || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd >= 0 && (!made || (fchown(fd, (uid_t)-1, group) == 0 && fchmod(fd, mode) == 0)))
		return fd;
	error_format(err, "%s: %m", path);
	if (fd >= 0)
		close(fd);
	return -1;
}

/* One that an earlier run made follows a change of --group. */
static void regroup(int run, gid_t readers)
{
	struct stat folder;

	if (fstat(run, &folder) == 0 && (folder.st_mode & 07777) == RUN_MODE &&
	    faccessat(run, CONTROL_SOCKET, F_OK, 0) == 0 && fchown(run, (uid_t)-1, readers) < 0)
		log_line("cannot give the run directory to the agent's group: %m");
}

static int lock_directory(int fd, const char *path, struct error *err)
{
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno == EWOULDBLOCK)
		return fail(
			err,
			"%s: another blkcast agent is using it; stop that one, or give this one its own --state-dir and --run-dir",
			path);
	return fail(err, "%s: cannot lock it: %m", path);
}

/* The user may have changed since the last run, and a kill may have left a draft behind. */
static void tidy_files(DIR *files, const struct account *account)
{
	for (const struct dirent *entry; (entry = readdir(files));) {
		struct stat file;

		if (fstatat(dirfd(files), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(file.st_mode) || file.st_nlink != 1)
			continue;
		if (output_is_temporary(entry->d_name))
			unlinkat(dirfd(files), entry->d_name, 0);
		else if (file.st_uid != account->uid &&
			 fchownat(dirfd(files), entry->d_name, account->uid, account->gid,
				  AT_SYMLINK_NOFOLLOW) < 0)
			return;
	}
}

static int open_state_subdir(int state, const struct account *account)
{
	struct stat directory;

	if (faccessat(state, STATE_SUBDIR, F_OK, 0) < 0 && mkdirat(state, STATE_SUBDIR, 0700) < 0 &&
	    errno != EEXIST)
		return -1;
	int fd = openat(state, STATE_SUBDIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *files = fd < 0 ? NULL : fdopendir(fd);
	if (!files)
		return -1;
	tidy_files(files, account);
	bool failed = fstat(fd, &directory) < 0 || (directory.st_uid != account->uid &&
						    fchown(fd, account->uid, account->gid) < 0);
	int kept = failed ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0), cause = errno;
	closedir(files);
	errno = cause;
	return kept;
}

static bool same_directory(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int directories_open(struct directories *dirs, const char *state_dir, const char *run_dir,
		     const struct account *account, struct error *err)
{
	dirs->run = open_directory(run_dir, RUN_MODE, account->readers, err);
	if (dirs->run < 0 || lock_directory(dirs->run, run_dir, err) < 0)
		return -1;
	regroup(dirs->run, account->readers);
	snprintf(dirs->state.name, sizeof(dirs->state.name), "%s/" STATE_SUBDIR, state_dir);
	dirs->state_lock = open_directory(state_dir, 0700, (gid_t)-1, err);
	if (dirs->state_lock >= 0 && !same_directory(dirs->state_lock, dirs->run) &&
	    lock_directory(dirs->state_lock, state_dir, err) < 0)
		return -1;
	if (dirs->state_lock >= 0)
		dirs->state.fd = open_state_subdir(dirs->state_lock, account);
	if (dirs->state.fd < 0) {
		bool disks_fault =
			errno == EROFS || errno == ENOSPC || errno == EDQUOT || errno == EIO;

		error_format(err, "%s: %m; give --state-dir a directory that can be written",
			     dirs->state.name);
		/* A host in trouble needs its verdicts most. */
		if (!disks_fault)
			return -1;
		log_line("%s. Until then nothing is kept", err->text);
	}
	umask(077);
	return 0;
}

void directories_close(struct directories *dirs)
{
	const int fds[] = {dirs->state.fd, dirs->state_lock, dirs->run};

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}
