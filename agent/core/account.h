/* The unprivileged user that the agent becomes, and the group that may talk to it. */
#ifndef AGENT_CORE_ACCOUNT_H
#define AGENT_CORE_ACCOUNT_H

#include <sys/types.h>

#include "base/error.h"

#define ACCOUNT_NAME "blkcast"

struct account {
	char user[64];
	uid_t uid;
	gid_t gid;
	gid_t readers;
};

/*
 * With no `user`, it is blkcast if that exists and otherwise nobody; a caller who is not root stays
 * who they are. With no `group`, it is blkcast if that exists and otherwise the caller's own.
 */
int account_find(struct account *account, const char *user, const char *group, struct error *err);

/* Gives up root and every capability, for good. Call it before starting any thread. */
int account_become(const struct account *account, struct error *err);

#endif
