/*
 * Which of this host's disks each OSD lies on. The OSDs report that themselves when they start,
 * through LVM, dm-crypt and partitions, so it holds in containers too.
 */
#ifndef AGENT_STEER_OSD_PLACES_H
#define AGENT_STEER_OSD_PLACES_H

#include "agent/core/disk_table.h"
#include "agent/steer/ceph_map.h"

#define OSD_MAX_PLACES 1024

struct osd_place {
	uint32_t osd;
	bool is_read; /* it has the data or the database, and not only the write-ahead log */
	uint64_t diskseq;
	uint64_t up_from; /* of the OSD, when it named the disk */
};

/* Zero it to start. */
struct osd_places {
	struct osd_place places[OSD_MAX_PLACES];
	size_t count;
};

/*
 * From the answer to `ceph osd metadata`. An OSD keeps its places until it next starts, even on a
 * disk that has gone. One that is down gets no more, as its names may have passed to other disks.
 */
void osd_places_update(struct osd_places *places, json_object *metadata, const char *host,
		       const struct ceph_map *map, const struct disk_view *view);

/* Whether a disk that the OSD reads from has gone since it started. */
bool osd_places_has_lost_disk(const struct osd_places *places, uint32_t id,
			      const struct disk_view *view);

#endif
