#include "agent/core/directories.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/helper/protocol.h"
#include "base/log.h"
#include "base/output.h"
#include "base/units.h"

#define RUN_MODE 0750
#define STATE_MODE 0710
#define STALLS_MODE 02750 /* its files get its group, which the agent's user need not be in */
#define STATE_PATIENCE_MS 2000
#define ROOM_RETRY_MS 2000
#define OPENER_FD 3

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
static void tidy_files(DIR *files, uid_t user, gid_t group)
{
	for (const struct dirent *entry; (entry = readdir(files));) {
		struct stat file;

		if (fstatat(dirfd(files), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(file.st_mode) || file.st_nlink != 1)
			continue;
		if (output_is_temporary(entry->d_name))
			unlinkat(dirfd(files), entry->d_name, 0);
		else if ((file.st_uid != user || file.st_gid != group) &&
			 fchownat(dirfd(files), entry->d_name, user, group, AT_SYMLINK_NOFOLLOW) <
				 0)
			return;
	}
}

/* The mode is set while root still owns it, as a service may lack the right to do so later. */
static bool give_directory(int fd, mode_t mode, uid_t user, gid_t group)
{
	struct stat folder;

	if (fstat(fd, &folder) < 0)
		return false;
	if (folder.st_uid == geteuid() && (folder.st_mode & 07777) != mode && fchmod(fd, mode) < 0)
		fchmod(fd, mode & 0777); /* systemd's RestrictSUIDSGID refuses the rest */
	return (folder.st_uid == user && folder.st_gid == group) || fchown(fd, user, group) == 0 ||
	       folder.st_uid == user;
}

static int open_subdir(int state, const char *name, mode_t mode, uid_t user, gid_t group)
{
	if (faccessat(state, name, F_OK, 0) < 0 && mkdirat(state, name, 0700) < 0 &&
	    errno != EEXIST)
		return -1;
	int fd = openat(state, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *files = fd < 0 ? NULL : fdopendir(fd);
	if (!files)
		return -1;
	tidy_files(files, user, group);
	int kept = give_directory(fd, mode, user, group) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	int cause = errno;
	closedir(files);
	errno = cause;
	return kept;
}

/* One that an earlier run made follows a change of --group. */
static void regroup_state(int state, gid_t readers)
{
	struct stat folder;

	if (fstat(state, &folder) == 0 && (folder.st_mode & 07777) == STATE_MODE)
		give_directory(state, STATE_MODE, folder.st_uid, readers);
}

static bool same_directory(int fd, const struct stat *other)
{
	struct stat folder;

	return fstat(fd, &folder) == 0 && folder.st_dev == other->st_dev &&
	       folder.st_ino == other->st_ino;
}

/* Sent with the descriptor that holds the lock, and again with that of each part. */
struct opening {
	bool refused; /* as against a fault of the disk: a host in trouble needs its verdicts most
		       */
	struct error error;
	bool waits_for_room; /* and will send the stalls' folder once it has made it */
};

static bool open_stalls(struct directories *dirs, const struct account *account)
{
	dirs->stalls.fd = open_subdir(dirs->state_lock, STALLS_SUBDIR, STALLS_MODE, account->uid,
				      account->readers);
	return dirs->stalls.fd >= 0;
}

static bool lacks_room(void)
{
	return errno == ENOSPC || errno == EDQUOT;
}

static struct opening open_state(struct directories *dirs, const char *state_dir,
				 const struct stat *run, const struct account *account)
{
	struct opening opening = {true};

	dirs->state_lock = open_directory(state_dir, STATE_MODE, account->readers, &opening.error);
	if (dirs->state_lock >= 0 && !same_directory(dirs->state_lock, run) &&
	    lock_directory(dirs->state_lock, state_dir, &opening.error) < 0)
		return opening;
	if (dirs->state_lock >= 0)
		dirs->state.fd = open_subdir(dirs->state_lock, STATE_SUBDIR, 0700, account->uid,
					     account->gid);
	opening.refused = dirs->state.fd < 0 && errno != EROFS && errno != EIO && !lacks_room();
	error_format(&opening.error, "%s: %m; give --state-dir a directory that can be written",
		     dirs->state.name);
	if (dirs->state_lock >= 0 && !opening.refused) {
		regroup_state(dirs->state_lock, account->readers);
		/* What comes late must be empty, as the agent reads the folder only at first. */
		opening.waits_for_room = !open_stalls(dirs, account) && lacks_room() &&
					 faccessat(dirs->state_lock, STALLS_SUBDIR, F_OK, 0) < 0;
	}
	return opening;
}

/* Only root can make the folder. This reads nothing from the agent, and ends when that does. */
static void open_stalls_once_there_is_room(struct directories *dirs, const struct account *account)
{
	while (poll(&(struct pollfd){OPENER_FD, POLLIN, 0}, 1, ROOM_RETRY_MS) == 0 &&
	       !open_stalls(dirs, account) && lacks_room())
		;
	message_send(OPENER_FD, &(struct opening){0}, sizeof(struct opening), dirs->stalls.fd);
}

/* A process, since a thread that is stuck on a disk would keep the agent from giving up root. */
static int start_opener(struct directories *dirs, const char *state_dir,
			const struct account *account, struct error *err)
{
	struct stat run;
	int ends[2];

	if (fstat(dirs->run, &run) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot open %s: %m", state_dir);
	dirs->opener_socket = ends[0];
	dirs->opener = fork();
	if (dirs->opener == 0) {
		dup2(ends[1], OPENER_FD);
		closefrom(OPENER_FD + 1);
		struct opening opening = open_state(dirs, state_dir, &run, account);
		message_send(OPENER_FD, &opening, sizeof(opening), dirs->state_lock);
		message_send(OPENER_FD, &opening, sizeof(opening), dirs->state.fd);
		message_send(OPENER_FD, &opening, sizeof(opening), dirs->stalls.fd);
		if (opening.waits_for_room)
			open_stalls_once_there_is_room(dirs, account);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	return dirs->opener < 0 ? fail(err, "cannot open %s: %m", state_dir) : 0;
}

static struct opening hear_opener(struct directories *dirs)
{
	int *const fds[] = {&dirs->state_lock, &dirs->state.fd, &dirs->stalls.fd};
	struct opening opening;
	bool heard = true;

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		heard &= message_receive(dirs->opener_socket, &opening, sizeof(opening), fds[i]) ==
			 sizeof(opening);
	if (heard && opening.waits_for_room)
		dirs->late_opener = dirs->opener;
	else
		waitpid(dirs->opener, NULL, heard ? 0 : WNOHANG);
	dirs->opener = 0;
	if (!heard) {
		opening.refused = true;
		error_format(&opening.error, "%s was never opened", dirs->state.name);
	}
	return opening;
}

static int await_state(void *context)
{
	struct directories *dirs = context;

	pthread_mutex_lock(&dirs->lock);
	if (dirs->opener) {
		struct opening opening = hear_opener(dirs);

		if (dirs->state.fd < 0)
			log_line("%s. Nothing is kept", opening.error.text);
		else
			log_line("%s has answered, and is in use", dirs->state.name);
	}
	pthread_mutex_unlock(&dirs->lock);
	return dirs->state.fd;
}

static int await_stalls(void *context)
{
	struct directories *dirs = context;
	struct opening opening;

	await_state(dirs);
	if (dirs->late_opener && poll(&(struct pollfd){dirs->opener_socket, POLLIN, 0}, 1, 0) > 0) {
		bool heard = message_receive(dirs->opener_socket, &opening, sizeof(opening),
					     &dirs->stalls.fd) == sizeof(opening);

		waitpid(dirs->late_opener, NULL, heard ? 0 : WNOHANG);
		dirs->late_opener = 0;
	}
	return dirs->stalls.fd;
}

/* In full, since the paths of traces are shown to commands that run elsewhere. */
static void name_stalls(struct state_dir *stalls, const char *state_dir)
{
	char here[PATH_MAX] = "";
	bool relative = *state_dir != '/' && getcwd(here, sizeof(here));

	snprintf(stalls->name, sizeof(stalls->name), "%s%s%s/" STALLS_SUBDIR, relative ? here : "",
		 relative ? "/" : "", state_dir);
}

int directories_open(struct directories *dirs, const char *state_dir, const char *run_dir,
		     const struct account *account, struct error *err)
{
	dirs->run = open_directory(run_dir, RUN_MODE, account->readers, err);
	if (dirs->run < 0 || lock_directory(dirs->run, run_dir, err) < 0)
		return -1;
	regroup(dirs->run, account->readers);
	snprintf(dirs->state.name, sizeof(dirs->state.name), "%s/" STATE_SUBDIR, state_dir);
	name_stalls(&dirs->stalls, state_dir);
	if (start_opener(dirs, state_dir, account, err) < 0)
		return -1;
	umask(077);
	dirs->stalls.await = await_stalls;
	dirs->state.context = dirs->stalls.context = dirs;
	if (poll(&(struct pollfd){dirs->opener_socket, POLLIN, 0}, 1, STATE_PATIENCE_MS) <= 0) {
		log_line("%s does not answer, so starting without what is stored there", state_dir);
		dirs->state.await = await_state;
		return 0;
	}
	struct opening opening = hear_opener(dirs);
	if (opening.refused)
		return fail(err, "%s", opening.error.text);
	if (dirs->state.fd < 0)
		log_line("%s. Until then nothing is kept", opening.error.text);
	return 0;
}

void directories_give_up(struct directories *dirs)
{
	if (dirs->opener_socket >= 0)
		shutdown(dirs->opener_socket, SHUT_RDWR);
}

void directories_close(struct directories *dirs)
{
	const int fds[] = {dirs->state.fd, dirs->stalls.fd, dirs->state_lock, dirs->run,
			   dirs->opener_socket};

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}
