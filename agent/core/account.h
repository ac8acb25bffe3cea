/* The unprivileged user that the agent becomes, and the group that may talk to it. */
#ifndef AGENT_CORE_ACCOUNT_H
#define AGENT_CORE_ACCOUNT_H

#include <sys/types.h>

#include "base/error.h"

#define ACCOUNT_NAME "blkcast"

struct account {
	char user[64]; /* its name, or else its number */
	uid_t uid;
	gid_t gid;
	gid_t readers;
};

/*
 * `user` and `group` are names or numbers. With no `group`, it is blkcast if that exists and
 * otherwise the caller's own. With no `user`, a caller who is not root stays who they are, and root
 * becomes blkcast. If that does not exist it gets a number that no user, group or process has. The
 * number depends on `path`, which is where the caller writes, so it is usually the same next time.
 */
int account_find(struct account *account, const char *user, const char *group, const char *path,
		 struct error *err);

/* Gives up root and every capability, for good. Call it before starting any thread. */
int account_become(const struct account *account, struct error *err);

/*
 * Reads a signal to stop from a signalfd. It is an error unless root or the terminal sent it, since
 * a service manager does not restart a program that ends well. `starter` may stop it too.
 */
int account_check_stop(int signals, uid_t starter, struct error *err);

#endif
