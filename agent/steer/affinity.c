#include "agent/steer/affinity.h"

#include <string.h>

#include "base/log.h"
#include "base/units.h"

#define LEAST_TO_LOWER (CEPH_AFFINITY_ONE / 100)
#define OSDS_FOR_EACH_LOWERED 10

/* A monitor that hung with a command in hand makes the change soon after it wakes. */
#define SETTLING_NS (20 * NS_PER_S)

#define AT_THE_LIMIT "as many of the cluster's OSDs are lowered as the limit allows"
#define CHANGED "it has just been changed or restarted"

static uint32_t value_at(enum steer_level level, uint32_t operators)
{
	const uint32_t values[] = {
		[LEVEL_FREE] = operators,
		[LEVEL_AWAY] = AFFINITY_MARK,
		[LEVEL_HALF_TRIAL] = operators / 2 - AFFINITY_MARK,
		[LEVEL_FULL_TRIAL] = operators - AFFINITY_MARK,
	};

	return values[level];
}

struct affinity_entry *affinity_entry_of(struct affinities *affinities, uint32_t id)
{
	return affinity_record_find(&affinities->record, affinities->map.fsid, id);
}

enum steer_level affinity_level(struct affinities *affinities, uint32_t id)
{
	const struct affinity_entry *entry = affinity_entry_of(affinities, id);
	const struct ceph_osd *osd = ceph_map_find(&affinities->map, id);

	for (enum steer_level level = LEVEL_AWAY; entry && osd && level < STEER_LEVELS; level++)
		if (osd->affinity == value_at(level, entry->affinity))
			return level;
	return LEVEL_FREE;
}

/* An OSD that is down counts too, as it may come back. */
static bool has_room(const struct affinities *affinities, uint32_t id)
{
	const struct ceph_map *map = &affinities->map;
	size_t others = 0;

	for (const struct ceph_osd *osd = map->osds; osd < map->osds + map->count; osd++)
		others += osd->id != id && (osd->is_claimed || osd->affinity == AFFINITY_MARK);
	return affinities->limit ? others < affinities->limit
				 : others * OSDS_FOR_EACH_LOWERED < map->count;
}

const char *affinity_refusal(const struct affinities *affinities, const struct ceph_osd *osd)
{
	return !osd->up				? "it is down"
	       : !osd->in			? "it is out"
	       : osd->affinity < LEAST_TO_LOWER ? "someone else has already lowered it"
	       : !has_room(affinities, osd->id) ? AT_THE_LIMIT
						: NULL;
}

static void advance(struct affinities *affinities, struct affinity_entry *entry,
		    enum affinity_stage stage)
{
	struct error err;

	if (entry->stage != stage &&
	    affinity_record_advance(&affinities->record, entry, stage, &err) < 0)
		log_line("%s", err.text);
}

void affinity_forget(struct affinities *affinities, struct affinity_entry *entry)
{
	struct error err;

	if (affinity_record_remove(&affinities->record, entry, &err) < 0)
		log_line("%s", err.text);
}

static int unclaim(struct affinities *affinities, uint32_t id, struct error *err)
{
	struct ceph_osd *osd = ceph_map_find(&affinities->map, id);

	if (ceph_unclaim(&affinities->client, id, err) < 0)
		return -1;
	if (osd)
		osd->is_claimed = false;
	return 0;
}

/* The entry goes last, as it is what would bring a later run back to the claim. */
static int release(struct affinities *affinities, struct affinity_entry *entry, struct error *err)
{
	if (unclaim(affinities, entry->osd, err) < 0)
		return -1;
	affinity_forget(affinities, entry);
	return 0;
}

static int reconcile(struct affinities *affinities, struct affinity_entry *entry, int64_t now_ns,
		     struct error *err)
{
	const struct ceph_osd *osd = ceph_map_find(&affinities->map, entry->osd);

	if (!osd)
		return release(affinities, entry, err);
	/* Another UUID alone proves nothing, as `ceph osd destroy` hands the affinity on. */
	if (osd->claim_has_its_uuid && strcmp(osd->uuid, entry->uuid) != 0) {
		affinity_forget(affinities, entry);
	} else if (affinity_level(affinities, entry->osd) != LEVEL_FREE) {
		advance(affinities, entry, AFFINITY_LOWERED);
	} else if (entry->stage == AFFINITY_LOWERED) {
		if (unclaim(affinities, entry->osd, err) < 0)
			return -1;
		advance(affinities, entry, AFFINITY_OVERRIDDEN);
	} else if (entry->stage == AFFINITY_PENDING) {
		entry->settled_ns = entry->settled_ns ? entry->settled_ns : now_ns + SETTLING_NS;
		if (now_ns >= entry->settled_ns)
			return release(affinities, entry, err);
	}
	return 0;
}

static int read_map(struct affinities *affinities, struct error *err)
{
	return ceph_map_read_osds(&affinities->map, &affinities->client, err) < 0
		       ? -1
		       : ceph_map_read_claims(&affinities->map, &affinities->client, err);
}

int affinities_refresh(struct affinities *affinities, int64_t now_ns, struct error *err)
{
	if (read_map(affinities, err) < 0)
		return -1;
	for (size_t i = affinities->record.count; i-- > 0;) {
		struct affinity_entry *entry = &affinities->record.entries[i];

		if (strcmp(entry->fsid, affinities->map.fsid) == 0 &&
		    reconcile(affinities, entry, now_ns, err) < 0)
			return -1;
	}
	return 0;
}

static int record_pending(struct affinities *affinities, const struct ceph_osd *osd,
			  uint32_t affinity, struct error *err)
{
	struct affinity_entry entry = {
		.osd = osd->id, .affinity = affinity, .stage = AFFINITY_PENDING};

	memcpy(entry.fsid, affinities->map.fsid, sizeof(entry.fsid));
	memcpy(entry.uuid, osd->uuid, sizeof(entry.uuid));
	return affinity_record_put(&affinities->record, entry, err);
}

int affinities_adopt(struct affinities *affinities, uint32_t id, struct error *err)
{
	const struct ceph_osd *osd = ceph_map_find(&affinities->map, id);

	if (!osd || !osd->is_claimed || osd->claimed_affinity < LEAST_TO_LOWER ||
	    affinity_entry_of(affinities, id))
		return 0;
	return record_pending(affinities, osd, osd->claimed_affinity, err);
}

/*
 * The monitors offer no test-and-set, but they do put all writes and reads in one order. So each
 * host claims first and counts afterwards, and the last to claim sees the claims of all the others.
 */
static int lower(struct affinities *affinities, struct ceph_osd before, struct error *err)
{
	struct ceph_map *map = &affinities->map;
	struct affinity_entry *entry = affinity_entry_of(affinities, before.id);
	bool was_in_doubt = entry;

	if (record_pending(affinities, &before, before.affinity, err) < 0 ||
	    ceph_claim(&affinities->client, &before, err) < 0 || read_map(affinities, err) < 0)
		return -1;
	struct ceph_osd *osd = ceph_map_find(map, before.id);
	entry = affinity_entry_of(affinities, before.id);
	const char *refusal =
		!entry || !osd || osd->affinity != before.affinity || osd->up_from != before.up_from
			? CHANGED
			: affinity_refusal(affinities, osd);
	if (refusal) {
		if (entry && !was_in_doubt && release(affinities, entry, err) < 0)
			return -1;
		return fail(err, "%s", refusal);
	}
	if (ceph_set_affinity(&affinities->client, osd->id, AFFINITY_MARK, err) < 0)
		return -1;
	osd->affinity = AFFINITY_MARK;
	advance(affinities, entry, AFFINITY_LOWERED);
	return 0;
}

int affinity_change(struct affinities *affinities, uint32_t id, enum steer_level level,
		    struct error *err)
{
	struct ceph_osd *osd = ceph_map_find(&affinities->map, id);

	if (osd && level == LEVEL_AWAY && affinity_level(affinities, id) == LEVEL_FREE)
		return lower(affinities, *osd, err);
	if (ceph_map_read_osds(&affinities->map, &affinities->client, err) < 0)
		return -1;
	struct affinity_entry *entry = affinity_entry_of(affinities, id);
	osd = ceph_map_find(&affinities->map, id);
	if (!entry || !osd || affinity_level(affinities, id) == LEVEL_FREE)
		return fail(err, CHANGED);
	/* So that a failure from here on is not taken for an override. */
	if (level == LEVEL_FREE) {
		entry->settled_ns = 0;
		advance(affinities, entry, AFFINITY_PENDING);
	}
	if (ceph_set_affinity(&affinities->client, id, value_at(level, entry->affinity), err) < 0)
		return -1;
	osd->affinity = value_at(level, entry->affinity);
	return level == LEVEL_FREE ? release(affinities, entry, err) : 0;
}
