#include "agent/core/account.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <zlib.h>

#include "base/units.h"

/*
 * Above the ranges from which distributions, systemd, SSSD and container runtimes hand out numbers,
 * and below 2^31, which some programs take for negative.
 */
#define SPARE_FIRST 2100000001U
#define SPARE_COUNT 999999U
#define SPARE_TRIES 1000

static bool parse_id(const char *text, unsigned *id)
{
	uint64_t number;

	if (!parse_count(text, UINT32_MAX - 1, &number))
		return false;
	*id = (unsigned)number;
	return true;
}

static bool has_process(uid_t user)
{
	errno = 0;
	getpriority(PRIO_USER, user);
	return errno != ESRCH;
}

/* The path is not resolved, since its disk may have hung. */
static int find_spare_id(const char *path, uid_t *id, struct error *err)
{
	char here[PATH_MAX];
	uLong hash = 0;

	if (*path != '/' && getcwd(here, sizeof(here)))
		hash = crc32_z(hash, (const Bytef *)here, strlen(here));
	hash = crc32_z(hash, (const Bytef *)path, strlen(path));
	for (uLong i = 0; i < SPARE_TRIES; i++) {
		*id = SPARE_FIRST + (uid_t)((hash + i) % SPARE_COUNT);
		if (!getpwuid(*id) && !getgrgid(*id) && !has_process(*id))
			return 0;
	}
	return fail(err, "found no unused uid; `useradd --system --user-group " ACCOUNT_NAME "`");
}

static int find_readers(const char *group, gid_t *readers, struct error *err)
{
	const struct group *entry = getgrnam(group ? group : ACCOUNT_NAME);

	*readers = entry ? entry->gr_gid : getegid();
	if (group && !entry && !parse_id(group, readers))
		return fail(err, "there is no group \"%s\"; create it with groupadd", group);
	return 0;
}

int account_find(struct account *account, const char *user, const char *group, const char *path,
		 struct error *err)
{
	*account = (struct account){.uid = geteuid()};
	if (find_readers(group, &account->readers, err) < 0)
		return -1;

	bool chooses = user || geteuid() == 0;
	const struct passwd *entry = chooses ? getpwnam(user ? user : ACCOUNT_NAME) : NULL;
	if (user && !entry && !parse_id(user, &account->uid))
		return fail(err, "there is no user \"%s\"; create it with useradd --system", user);
	if (!user && chooses && !entry && find_spare_id(path, &account->uid, err) < 0)
		return -1;
	entry = entry ? entry : getpwuid(account->uid);
	if (entry) {
		snprintf(account->user, sizeof(account->user), "%s", entry->pw_name);
		account->uid = entry->pw_uid;
		account->gid = entry->pw_gid;
	} else {
		snprintf(account->user, sizeof(account->user), "uid %u", account->uid);
		account->gid = account->uid == geteuid() ? getegid() : account->uid;
	}
	return account->uid ? 0
			    : fail(err, "the agent does not run as root; give --user another user");
}

int account_become(const struct account *account, struct error *err)
{
	if (geteuid() != account->uid &&
	    (setgroups(0, NULL) < 0 || setresgid(account->gid, account->gid, account->gid) < 0 ||
	     setresuid(account->uid, account->uid, account->uid) < 0))
		return fail(err, "cannot run as %s: %m", account->user);

	cap_t none = cap_init();
	int result = cap_set_proc(none);
	cap_free(none);
	/* Not dumpable, so that the user's other processes cannot attach to this one. */
	if (result < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail(err, "cannot give up privileges: %m");
	return 0;
}

int account_check_stop(int signals, uid_t starter, struct error *err)
{
	struct signalfd_siginfo sent;

	if (read(signals, &sent, sizeof(sent)) != sizeof(sent))
		return fail(err, "cannot read a signal: %m");
	/* With any other code, the sender has filled in the uid itself. */
	bool is_vouched = sent.ssi_code == SI_USER || sent.ssi_code == SI_TKILL;
	if (sent.ssi_code == SI_KERNEL ||
	    (is_vouched && (sent.ssi_uid == 0 || sent.ssi_uid == starter)))
		return 0;
	return fail(err, "stopped by SIG%s from process %u, which is not known to be root's",
		    sigabbrev_np((int)sent.ssi_signo), sent.ssi_pid);
}
