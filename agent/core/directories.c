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

#include "agent/serve/control.h"
#include "base/log.h"
#include "base/output.h"

#define RUN_MODE 0750

static int open_folder(const char *path, mode_t mode, gid_t group, struct error *err)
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

static int lock_folder(int fd, const char *path, struct error *err)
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
static void tidy_models(DIR *models, const struct account *account)
{
	for (const struct dirent *entry; (entry = readdir(models));) {
		struct stat file;

		if (fstatat(dirfd(models), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(file.st_mode) || file.st_nlink != 1)
			continue;
		if (output_is_draft(entry->d_name))
			unlinkat(dirfd(models), entry->d_name, 0);
		else if (file.st_uid != account->uid &&
			 fchownat(dirfd(models), entry->d_name, account->uid, account->gid,
				  AT_SYMLINK_NOFOLLOW) < 0)
			return;
	}
}

static int enter_models(int state, const struct account *account)
{
	struct stat folder;

	if (faccessat(state, AGENT_FOLDER, F_OK, 0) < 0 && mkdirat(state, AGENT_FOLDER, 0700) < 0 &&
	    errno != EEXIST)
		return -1;
	int fd = openat(state, AGENT_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *models = fd < 0 ? NULL : fdopendir(fd);
	if (!models)
		return -1;
	tidy_models(models, account);
	bool failed =
		fstat(fd, &folder) < 0 ||
		(folder.st_uid != account->uid && fchown(fd, account->uid, account->gid) < 0) ||
		fchdir(fd) < 0;
	int cause = errno;
	closedir(models);
	errno = cause;
	return failed ? -1 : 0;
}

static bool same_folder(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int folders_open(struct folders *folders, const char *state_dir, const char *run_dir,
		 const struct account *account, struct error *err)
{
	*folders = (struct folders){-1, open_folder(run_dir, RUN_MODE, account->readers, err)};
	if (folders->run < 0 || lock_folder(folders->run, run_dir, err) < 0)
		return -1;
	regroup(folders->run, account->readers);
	folders->state = open_folder(state_dir, 0700, (gid_t)-1, err);
	if (folders->state >= 0 && !same_folder(folders->state, folders->run) &&
	    lock_folder(folders->state, state_dir, err) < 0)
		return -1;
	if (folders->state < 0 || enter_models(folders->state, account) < 0) {
		bool disks_fault =
			errno == EROFS || errno == ENOSPC || errno == EDQUOT || errno == EIO;

		error_format(err,
			     "%s/" AGENT_FOLDER
			     ": %m; give --state-dir a directory that can be written",
			     state_dir);
		/* A host in trouble needs its verdicts most. Nothing can be stored under /proc. */
		if (!disks_fault || chdir("/proc") < 0)
			return -1;
		log_line("%s. Until then nothing is kept", err->text);
	}
	umask(077);
	return 0;
}

void folders_close(struct folders *folders)
{
	if (folders->state >= 0)
		close(folders->state);
	if (folders->run >= 0)
		close(folders->run);
}
