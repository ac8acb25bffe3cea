/*
 * The stage that knows what rests on each disk, and so whether a disk that has gone was detached or
 * has vanished. It adds `mounts`, `osds` and `vanished` to the status. The hot-plug thread makes
 * the calls.
 */
#ifndef AGENT_HOTPLUG_PRESENCE_H
#define AGENT_HOTPLUG_PRESENCE_H

#include "agent/hotplug/vanished.h"
#include "agent/trace/tracing.h"

struct presence {
	struct stage stage;
	struct tracing *tracing;
	pthread_mutex_t lock; /* for the mounts and OSDs that the status shows */
	struct vanished_list vanished;
	int64_t review_at_ns;
};

void presence_init(struct presence *presence, struct disk_table *table, struct tracing *tracing,
		   struct events *events);
void presence_free(struct presence *presence);

/* The disk's mount points, as a new array. For any thread. */
json_object *presence_mounts(struct presence *presence, const struct traced_disk *disk);

/* Whether that is one of them; if `serving`, one whose I/O the disk still gets. For any thread. */
bool presence_has_mount(struct presence *presence, const struct traced_disk *disk,
			const char *point, bool serving);

/* The Ceph OSDs that have data, a database or a log on a disk. */
struct disk_osds {
	size_t count;
	uint32_t ids[64];
};

/* For any thread. The second gives a new array of names, such as "osd.3". */
void presence_set_osds(struct presence *presence, const struct traced_disk *disk,
		       const struct disk_osds *osds);
json_object *presence_osds(struct presence *presence, const struct traced_disk *disk);

/* After a change to the devices or the mounts. */
void presence_refresh(struct presence *presence);

/* For a disk that has gone, before it leaves the table. The sooner, the more is still to be seen.
 */
void presence_note_departure(struct presence *presence, struct traced_disk *disk);

/* Call it every few seconds. Returns whether a disk has left the list of the vanished. */
bool presence_review(struct presence *presence);

/* As tracing_link_board, with the vanished disks. */
void presence_link_board(struct presence *presence);

#endif
