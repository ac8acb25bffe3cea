#include "agent/core/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NOBODY 65534

int account_find(struct account *account, const char *user, const char *group, struct error *err)
{
	const struct group *readers = getgrnam(group ? group : ACCOUNT_NAME);

	if (group && !readers)
		return fail(err, "there is no group \"%s\"; create it with groupadd", group);
	*account =
		(struct account){"nobody", NOBODY, NOBODY, readers ? readers->gr_gid : getegid()};

	const struct passwd *entry = user	 ? getpwnam(user)
				     : geteuid() ? getpwuid(geteuid())
						 : getpwnam(ACCOUNT_NAME);
	if (user && !entry)
		return fail(err, "there is no user \"%s\"; create it with useradd --system", user);
	if (entry && entry->pw_uid == 0)
		return fail(err, "the agent does not run as root; give --user another user");
	if (entry) {
		snprintf(account->user, sizeof(account->user), "%s", entry->pw_name);
		account->uid = entry->pw_uid;
		account->gid = entry->pw_gid;
	}
	return 0;
}

int account_become(const struct account *account, struct error *err)
{
	if (geteuid() != account->uid &&
	    (setgroups(0, NULL) < 0 || setresgid(account->gid, account->gid, account->gid) < 0 ||
	     setresuid(account->uid, account->uid, account->uid) < 0))
		return fail(err, "cannot become the user %s: %m", account->user);

	cap_t none = cap_init();
	int result = cap_set_proc(none);
	cap_free(none);
	/* Not dumpable, so that the user's other processes cannot attach to this one. */
	if (result < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail(err, "cannot give up privileges: %m");
	return 0;
}
