/*
 * Which disks a client means. Its text is only ever compared with what the agent knows already, so
 * no client can make the agent touch a path.
 */
#ifndef AGENT_SERVE_NAMING_H
#define AGENT_SERVE_NAMING_H

#include "agent/hotplug/presence.h"

/* Longer than any identity or mount point that the agent keeps. */
#define NAME_TEXT_BYTES 512

struct name_text {
	char text[NAME_TEXT_BYTES];
};

/* Drops the white space around it and a path's last slashes, and makes it printable. */
struct name_text name_tidy(const char *text);

/*
 * Whether it is the disk's identity, a mount point on it, or the name of the disk or of a
 * partition, with or without /dev/. See presence_has_mount for `serving`.
 */
bool name_means_disk(const struct name_text *name, struct presence *presence,
		     const struct traced_disk *disk, bool serving);

/* The same for an object with `name`, `id` and perhaps `mounts`: a vanished disk, or a pause. */
bool name_means_entry(const struct name_text *name, json_object *entry);

#endif
