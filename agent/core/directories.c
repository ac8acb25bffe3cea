#include "agent/core/directories.h"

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

#include "agent/core/takeover.h"
#include "agent/helper/md_flag.h"
#include "base/log.h"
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

static int open_subdir(int state, const char *name, struct ownership ownership, int *removed)
{
	if (faccessat(state, name, F_OK, 0) < 0 && mkdirat(state, name, 0700) < 0 &&
	    errno != EEXIST)
		return -1;
	int fd = openat(state, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int count = fd < 0 ? 0 : takeover_folder(fd, ownership);
	if (count >= 0) {
		*removed += count;
		return fd;
	}
	int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

/* One that an earlier run made follows a change of --group. */
static bool regroup_state(int state, gid_t readers)
{
	struct stat folder;

	return fstat(state, &folder) == 0 && (folder.st_mode & 07777) == STATE_MODE &&
	       folder.st_gid != readers && fchown(state, (uid_t)-1, readers) == 0;
}

static bool same_directory(int fd, const struct stat *other)
{
	struct stat folder;

	return fstat(fd, &folder) == 0 && folder.st_dev == other->st_dev &&
	       folder.st_ino == other->st_ino;
}

/* Sent once for each of the three descriptors, each time that the opener has news. */
struct opening {
	bool refused; /* as against a fault of the disk: a host in trouble needs its verdicts most
		       */
	struct error error;
	bool waits_for_room; /* and will send again when it has made more */
	int removed;	     /* see takeover_folder */
};

struct opener {
	const char *state_dir;
	const struct account *account;
	struct stat run;
	int lock, state, stalls; /* descriptors, or -1 */
};

static bool lacks_room(void)
{
	return errno == ENOSPC || errno == EDQUOT;
}

/* What comes late must be empty, as the agent reads what is stored only at first. */
static bool may_come_late(int parent, const char *name)
{
	int cause = errno;
	bool may = lacks_room() && faccessat(parent, name, F_OK, 0) < 0;

	errno = cause;
	return may;
}

/* Opens whichever of the three are not yet open. */
static struct opening open_state(struct opener *opener)
{
	const struct account *account = opener->account;
	/* Once the agent has its folder, what is in there proves nothing. */
	const char *record = opener->state < 0 ? STATE_SUBDIR "/" FLAG_RECORD_NAME : NULL;
	struct opening opening = {0};

	if (opener->lock < 0) {
		opener->lock = open_directory(opener->state_dir, STATE_MODE, account->readers,
					      &opening.error);
		opening.waits_for_room =
			opener->lock < 0 && may_come_late(AT_FDCWD, opener->state_dir);
		opening.refused =
			opener->lock >= 0 && !same_directory(opener->lock, &opener->run) &&
			lock_directory(opener->lock, opener->state_dir, &opening.error) < 0;
		if (opening.refused)
			return opening;
	}
	if (opener->lock >= 0 && opener->state < 0) {
		opener->state = open_subdir(opener->lock, STATE_SUBDIR,
					    (struct ownership){account->uid, account->gid, 0700},
					    &opening.removed);
		opening.waits_for_room =
			opener->state < 0 && may_come_late(opener->lock, STATE_SUBDIR);
	}
	opening.refused = opener->state < 0 && errno != EROFS && errno != EIO && !lacks_room();
	error_format(&opening.error, "%s/" STATE_SUBDIR ": %m; %s", opener->state_dir,
		     opening.waits_for_room ? "make room there"
					    : "give --state-dir a directory that can be written");
	if (opener->lock >= 0 && opener->stalls < 0 && !opening.refused) {
		regroup_state(opener->lock, account->readers);
		opener->stalls =
			open_subdir(opener->lock, STALLS_SUBDIR,
				    (struct ownership){account->uid, account->readers, STALLS_MODE},
				    &opening.removed);
		opening.waits_for_room |=
			opener->stalls < 0 && may_come_late(opener->lock, STALLS_SUBDIR);
	}
	if (opener->state >= 0 && md_receipts_prepare(opener->lock, record) < 0)
		opening.waits_for_room |= lacks_room();
	return opening;
}

/* Only root can make the folders. This reads nothing from the agent, and ends when that does. */
static void run_opener(struct opener *opener)
{
	int sent[3] = {0};
	struct opening opening;

	do {
		opening = open_state(opener);
		const int fds[] = {opener->lock, opener->state, opener->stalls};

		if (opening.waits_for_room && memcmp(fds, sent, sizeof(fds)) == 0)
			continue;
		for (size_t i = 0; i < COUNT_OF(fds); i++)
			message_send(OPENER_FD, &opening, sizeof(opening), sent[i] = fds[i]);
	} while (opening.waits_for_room &&
		 poll(&(struct pollfd){OPENER_FD, POLLIN, 0}, 1, ROOM_RETRY_MS) == 0);
}

/* A process, since a thread that is stuck on a disk would keep the agent from giving up root. */
static int start_opener(struct directories *dirs, const char *state_dir,
			const struct account *account, struct error *err)
{
	struct opener opener = {state_dir, account, .lock = -1, .state = -1, .stalls = -1};
	int ends[2];

	if (fstat(dirs->run, &opener.run) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot open %s: %m", state_dir);
	dirs->opener_socket = ends[0];
	dirs->opener = fork();
	if (dirs->opener == 0) {
		dup2(ends[1], OPENER_FD);
		closefrom(OPENER_FD + 1);
		run_opener(&opener);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	return dirs->opener < 0 ? fail(err, "cannot open %s: %m", state_dir) : 0;
}

/* Waits for its next news. */
static struct opening hear_opener(struct directories *dirs)
{
	int *const fds[] = {&dirs->state_lock, &dirs->state.fd, &dirs->stalls.fd};
	struct opening opening;
	bool heard = true;

	for (size_t i = 0; i < COUNT_OF(fds); i++) {
		int fd;

		heard &= message_receive(dirs->opener_socket, &opening, sizeof(opening), &fd) ==
			 sizeof(opening);
		if (*fds[i] < 0)
			*fds[i] = fd;
		else if (fd >= 0)
			close(fd);
	}
	dirs->has_answered = true;
	if (!heard) {
		opening = (struct opening){true};
		error_format(&opening.error, "%s was never opened", dirs->state.name);
	}
	if (opening.removed)
		log_line(
			"removed %d symbolic links or special files that another user had left in the state directory",
			opening.removed);
	if (!opening.waits_for_room) {
		waitpid(dirs->opener, NULL, heard ? 0 : WNOHANG);
		dirs->opener = 0;
	}
	return opening;
}

static bool opener_has_news(const struct directories *dirs, int patience_ms)
{
	return poll(&(struct pollfd){dirs->opener_socket, POLLIN, 0}, 1, patience_ms) > 0;
}

/* Only the first answer is waited for, since what is stored comes with that one or not at all. */
static int await_part(void *context, const struct state_dir *part)
{
	struct directories *dirs = context;

	pthread_mutex_lock(&dirs->lock);
	while (dirs->opener && (!dirs->has_answered || opener_has_news(dirs, 0))) {
		bool was_open = dirs->state.fd >= 0, is_first = !dirs->has_answered;
		struct opening opening = hear_opener(dirs);

		if (dirs->state.fd < 0 && (is_first || !opening.waits_for_room))
			log_line("%s. Nothing is kept", opening.error.text);
		else if (dirs->state.fd >= 0 && !was_open)
			log_line("%s has %s, and is in use", dirs->state.name,
				 is_first ? "answered" : "been made");
	}
	int fd = part->fd;
	pthread_mutex_unlock(&dirs->lock);
	return fd;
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
	dirs->state.await = dirs->stalls.await = await_part;
	dirs->state.context = dirs->stalls.context = dirs;
	if (!opener_has_news(dirs, STATE_PATIENCE_MS)) {
		log_line("%s does not answer, so starting without what is stored there", state_dir);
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
