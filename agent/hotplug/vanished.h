/* The disks that went while they were in use. It reads no clock: time is an argument. */
#ifndef AGENT_HOTPLUG_VANISHED_H
#define AGENT_HOTPLUG_VANISHED_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "agent/disk/usage.h"
#include "base/units.h"

#define VANISHED_MOST 256 /* then the oldest gives way */

/* After its last user has let go. systemd and mdadm do so at once, and someone must still hear. */
#define VANISHED_KEPT_NS (3600 * NS_PER_S)

struct vanished_disk {
	struct identity id, placed; /* as in struct disk */
	uint64_t diskseq;
	struct disk_usage usage; /* when it went */
	const char *why;
	char time[48];
	int64_t in_use_ns; /* when something was last seen to hold it */
};

/* Only one thread changes it, and that thread may read it without the lock. */
struct vanished_list {
	pthread_mutex_t lock;
	struct events *events;
	struct vanished_disk *disks[VANISHED_MOST]; /* oldest first */
	size_t count;
};

void vanished_init(struct vanished_list *list, struct events *events);
void vanished_free(struct vanished_list *list);

/* Raises the event for a disk that has gone. It is listed unless `why`, a constant, is NULL. */
void vanished_add(struct vanished_list *list, const struct disk *disk,
		  const struct disk_usage *usage, const char *why, int64_t now_ns);

/* Takes a disk that is here off the list, with an event, if it was on it. */
void vanished_note_return(struct vanished_list *list, const struct disk *disk);

/* Drops those that nothing has held for VANISHED_KEPT_NS. Returns whether there were any. */
bool vanished_expire(struct vanished_list *list, int64_t now_ns);

/* For any thread. */
json_object *vanished_json(struct vanished_list *list);
json_object *mount_points_json(const struct mount_points *mounts);

#endif
