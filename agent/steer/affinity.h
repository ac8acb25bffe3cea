/*
 * Lowers and restores the primary affinity of OSDs, such that a crash at any point loses nothing,
 * another's change is never undone, and hosts that act at once stay within the cluster's limit.
 */
#ifndef AGENT_STEER_AFFINITY_H
#define AGENT_STEER_AFFINITY_H

#include "agent/steer/affinity_record.h"
#include "agent/steer/ceph_map.h"
#include "agent/steer/policy.h"

/*
 * A lowered OSD gets 0.00011, which leaves it about one placement group in 10,000. An operator
 * would choose 0, and so the two can be told apart. The values of trials are short by as much.
 */
#define AFFINITY_MARK 7

/* Set the client and the limit, load the record, and zero the rest. */
struct affinities {
	struct ceph_client client;
	uint64_t limit; /* of lowered OSDs; 0 for a tenth of the cluster's, rounded up */
	struct affinity_record record;
	struct ceph_map map;
};

/* Reads the map, and brings the record and the claims into line with it. */
int affinities_refresh(struct affinities *affinities, int64_t now_ns, struct error *err);

/* Takes up the claim of one of this host's OSDs, if the record has been lost. */
int affinities_adopt(struct affinities *affinities, uint32_t id, struct error *err);

/* These three go by the map as it was last read. The last is NULL if the OSD may be lowered. */
enum steer_level affinity_level(struct affinities *affinities, uint32_t id);
struct affinity_entry *affinity_entry_of(struct affinities *affinities, uint32_t id);
const char *affinity_refusal(const struct affinities *affinities, const struct ceph_osd *osd);

/* Ends the memory of an override. */
void affinity_forget(struct affinities *affinities, struct affinity_entry *entry);

/* It reads the map again first. Refresh after a failure. */
int affinity_change(struct affinities *affinities, uint32_t id, enum steer_level level,
		    struct error *err);

#endif
