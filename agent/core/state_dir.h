/*
 * Where the agent keeps its files. Its user may have no right to the directories above, so the
 * files are reached through a descriptor that was opened as root.
 */
#ifndef AGENT_CORE_STATE_DIR_H
#define AGENT_CORE_STATE_DIR_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct state_dir {
	int fd; /* -1 if the host has no working storage: no file exists or can be made */
	char name[PATH_MAX]; /* as the operator knows it */

	/* If set, this gives `fd`, which may come late: its disk had stalled or was full at the
	 * start. */
	int (*await)(void *context, const struct state_dir *dir);
	void *context;
};

struct state_path {
	char text[NAME_MAX + 64];
};

/* Each call below may wait on the disk beneath the directory. */

/* -1 if it could not be opened, so far. */
int state_dir_fd(const struct state_dir *dir);

/* A path by which this process can open that file. */
struct state_path state_dir_path(const struct state_dir *dir, const char *file);

/* False only if the file is known not to exist. */
bool state_dir_has(const struct state_dir *dir, const char *file);

/* Replaces that file's text, whole and durably. */
int state_dir_write(const struct state_dir *dir, const char *file, const char *text,
		    struct error *err);

/* Puts the directory's own name into a message about such a path. Returns -1, like fail. */
int state_dir_fail(const struct state_dir *dir, struct error *err);

/* A drive's identity is its own text, so only harmless bytes of it are shown. A hash covers all. */
struct state_name {
	char text[NAME_MAX + 1];
};

struct state_name state_name_for(const char *identity, const char *kind);

/* Renames a file of that disk that cannot be used, and logs why. */
void state_dir_quarantine(const struct state_dir *dir, const char *file, const char *disk_name,
			  struct error *why);

#endif
