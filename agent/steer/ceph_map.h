/*
 * What the monitors know: each OSD's state and primary affinity, and the claims. A claim is a
 * config-key that a host sets before it lowers an OSD, so that the other hosts can count it.
 */
#ifndef AGENT_STEER_CEPH_MAP_H
#define AGENT_STEER_CEPH_MAP_H

#include "agent/steer/ceph_client.h"

#define CEPH_AFFINITY_ONE 0x10000 /* Ceph keeps an affinity as a whole number of these parts */

struct ceph_osd {
	uint32_t id, affinity;
	uint64_t up_from; /* the epoch of its last start */
	bool up, in;
	char uuid[40]; /* an id passes to the next OSD that is made, and this does not */
	bool is_claimed;
	bool claim_has_its_uuid;
	uint32_t claimed_affinity; /* what the claim says that it was; 0 if that cannot be read */
};

/* Zero it to start. */
struct ceph_map {
	char fsid[40];
	struct ceph_osd *osds; /* by rising id */
	size_t count;
};

/* The first leaves the claims as they were, and a failure leaves all as it was. */
int ceph_map_read_osds(struct ceph_map *map, struct ceph_client *client, struct error *err);
int ceph_map_read_claims(struct ceph_map *map, struct ceph_client *client, struct error *err);

/* Copies an fsid or an OSD's UUID. False if the text cannot be one. */
bool ceph_copy_uuid(char to[40], const char *text);

/* NULL if there is none. */
struct ceph_osd *ceph_map_find(const struct ceph_map *map, uint32_t id);
void ceph_map_free(struct ceph_map *map);

struct osd_name {
	char text[16];
};

struct osd_name ceph_osd_name(uint32_t id); /* osd.3 */

int ceph_set_affinity(struct ceph_client *client, uint32_t id, uint32_t affinity,
		      struct error *err);
int ceph_claim(struct ceph_client *client, const struct ceph_osd *osd, struct error *err);
int ceph_unclaim(struct ceph_client *client, uint32_t id, struct error *err);

#endif
