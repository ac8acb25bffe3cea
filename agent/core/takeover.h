/* Gives a folder of state, and the files in it, to the agent's user. This runs as root. */
#ifndef AGENT_CORE_TAKEOVER_H
#define AGENT_CORE_TAKEOVER_H

#include <sys/types.h>

struct ownership {
	uid_t user;
	gid_t group;
	mode_t mode; /* of the folder. Its files get no more than that */
};

/*
 * Whoever had the folder before is not trusted, and may still be running. No link is followed, and
 * nothing outside the folder changes. That user keeps no way to alter the files, and loses any
 * symbolic links and special files in it. Drafts that a kill left are removed. If nothing has to
 * change, nothing is written. Returns how many links and special files were removed, or -1 with
 * errno set if the folder is not the user's afterwards.
 */
int takeover_folder(int folder, struct ownership wanted);

/*
 * For a command that writes to a database in the folder, since a copy made in mid-transaction would
 * lose or damage it. Waits for a takeover to end, and makes the next wait until `folder` is closed.
 */
void takeover_hold_off(int folder);

#endif
