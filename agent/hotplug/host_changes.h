/*
 * The kernel's word that block devices or mounts have changed. It is only a hint to look: hidden
 * NVMe paths send no event, nor does any disk to some containers.
 */
#ifndef AGENT_HOTPLUG_HOST_CHANGES_H
#define AGENT_HOTPLUG_HOST_CHANGES_H

#include <stdbool.h>

#include "base/error.h"

struct host_changes {
	int any; /* readable when there is news */
	int uevents;
	int mounts_wake, mounts; /* two, since each poll of the mount table uses up its news */
};

struct host_news {
	bool devices, removal, mounts;
};

/* After a failure it is still usable, and brings less news or none. */
int host_changes_open(struct host_changes *changes, struct error *err);
void host_changes_close(struct host_changes *changes);

/* What has changed since the last call. It does not wait. */
struct host_news host_changes_read(const struct host_changes *changes);

#endif
