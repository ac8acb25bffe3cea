/*
 * The back end for Ceph: an OSD is kept from reads by its primary affinity. It also labels each
 * disk with its OSDs.
 */
#ifndef AGENT_STEER_CEPH_TARGET_H
#define AGENT_STEER_CEPH_TARGET_H

#include "agent/steer/affinity.h"
#include "agent/steer/osd_places.h"
#include "agent/steer/steerer.h"

/* Set the limit of `affinities`, and zero the rest. Free its map at the end. */
struct ceph_target {
	struct affinities affinities;
	struct osd_places places;
	bool is_loaded;
	struct error damage;  /* of the record's file */
	struct error problem; /* of the last refresh */

	int64_t refresh_at_ns, idle_rest_ns;
	/* Sums that change with the disks, with those that are sick, and with the OSDs' starts. */
	uint64_t disks_stamp, sick_stamp, places_stamp;
};

extern const struct target_ops ceph_target_ops;

#endif
