#include "agent/steer/ceph_target.h"

#include <string.h>
#include <unistd.h>

#define COMMAND_LIMIT_NS (20 * NS_PER_S)
#define LONGEST_REST_NS (600 * NS_PER_S)

static uint64_t stamp_of(uint64_t number)
{
	return random_next(&(struct random){number});
}

static void label_disks(const struct steerer *steerer, const struct disk_view *view)
{
	const struct osd_places *places = &((struct ceph_target *)steerer->target)->places;

	for (size_t i = 0; i < view->count; i++) {
		struct disk_osds osds = {0};

		for (size_t j = 0; j < places->count && osds.count < COUNT_OF(osds.ids); j++)
			if (places->places[j].diskseq == view->disks[i]->info.diskseq)
				osds.ids[osds.count++] = places->places[j].osd;
		presence_set_osds(steerer->services.presence, view->disks[i], &osds);
	}
}

/* The metadata is large, and changes only when an OSD starts. */
static int find_places(struct steerer *steerer, const struct disk_view *view, struct error *err)
{
	struct ceph_target *ceph = steerer->target;
	const struct ceph_map *map = &ceph->affinities.map;
	uint64_t stamp = ceph->disks_stamp;
	char host[HOST_NAME_MAX + 1] = "";
	json_object *metadata;

	for (const struct ceph_osd *osd = map->osds; osd < map->osds + map->count; osd++)
		stamp += stamp_of(osd->up_from << 32 | osd->id);
	if (stamp == ceph->places_stamp)
		return 0;
	if (ceph_run(&ceph->affinities.client, CEPH_WORDS("osd", "metadata"), &metadata, err) < 0)
		return -1;
	gethostname(host, sizeof(host) - 1);
	osd_places_update(&ceph->places, metadata, host, map, view);
	json_object_put(metadata);
	ceph->places_stamp = stamp;
	return 0;
}

static int refresh(struct steerer *steerer, const struct disk_view *view, struct error *err)
{
	struct ceph_target *ceph = steerer->target;

	if (affinities_refresh(&ceph->affinities, worker_now_ns(&steerer->worker), err) < 0 ||
	    find_places(steerer, view, err) < 0)
		return -1;
	label_disks(steerer, view);
	for (size_t i = 0; steerer->mode == STEER_ON && i < ceph->places.count; i++)
		if (affinities_adopt(&ceph->affinities, ceph->places.places[i].osd, err) < 0)
			return -1;
	return 0;
}

/*
 * The monitors are asked when the disks change or one falls sick, and then once a gap until all is
 * well. Otherwise the rests grow, from short ones while a host's OSDs are still starting.
 */
static void refresh_if_due(struct steerer *steerer, const struct disk_view *view)
{
	struct ceph_target *ceph = steerer->target;
	uint64_t disks = 0, sick = 0;
	struct error err;

	for (size_t i = 0; i < view->count; i++) {
		uint64_t stamp = stamp_of(view->disks[i]->info.diskseq);

		disks += stamp;
		sick += slowness_of(steerer->services.slowness, view->disks[i]).avoided ? stamp : 0;
	}
	if (disks == ceph->disks_stamp && sick == ceph->sick_stamp &&
	    worker_now_ns(&steerer->worker) < ceph->refresh_at_ns)
		return;
	ceph->idle_rest_ns = disks == ceph->disks_stamp && ceph->idle_rest_ns
				     ? 2 * ceph->idle_rest_ns
				     : steerer->gap_ns;
	if (ceph->idle_rest_ns > LONGEST_REST_NS)
		ceph->idle_rest_ns = LONGEST_REST_NS;
	ceph->disks_stamp = disks;
	ceph->sick_stamp = sick;
	*ceph->problem.text = '\0';
	if (refresh(steerer, view, &err) < 0)
		error_format(&ceph->problem, "Ceph cannot be steered for now: %s", err.text);
	bool has_work = sick || ceph->affinities.record.count;
	ceph->refresh_at_ns = worker_now_ns(&steerer->worker) +
			      (has_work && steerer->gap_ns < LONGEST_REST_NS ? steerer->gap_ns
									     : ceph->idle_rest_ns);
}

/* An OSD is a group of its own, so that those on one disk do not wait a gap for each other. */
static struct steer_group group_of(const struct steerer *steerer, const struct disk_view *view,
				   uint32_t id)
{
	const struct osd_places *places = &((struct ceph_target *)steerer->target)->places;
	struct steer_group group = {.count = 1, .copies = {{id}}};

	for (const struct osd_place *place = places->places; place < places->places + places->count;
	     place++)
		for (size_t i = 0; place->osd == id && place->is_read && i < view->count; i++)
			if (view->disks[i]->info.diskseq == place->diskseq)
				steerer_add_disk(steerer, &group, 0, view->disks[i]);
	return group;
}

static bool has_good_partner(const struct steerer *steerer, const struct disk_view *view,
			     uint32_t id)
{
	const struct ceph_map *map = &((struct ceph_target *)steerer->target)->affinities.map;

	for (const struct ceph_osd *osd = map->osds; osd < map->osds + map->count; osd++)
		if (osd->id != id && osd->up && osd->in && osd->affinity > AFFINITY_MARK &&
		    !osd->is_claimed &&
		    group_of(steerer, view, osd->id).facts[0].health == COPY_WELL)
			return true;
	return false;
}

static void visit_osd(struct steerer *steerer, const struct disk_view *view, uint32_t id)
{
	struct ceph_target *ceph = steerer->target;
	struct affinities *affinities = &ceph->affinities;
	const struct ceph_osd *osd = ceph_map_find(&affinities->map, id);
	struct affinity_entry *entry = affinity_entry_of(affinities, id);
	struct steer_group group = group_of(steerer, view, id);
	struct steer_copy *copy = group.copies;
	struct copy_facts *facts = group.facts;
	struct osd_name name = ceph_osd_name(id);

	if (!osd)
		return;
	/* Neither is a recovery, and no trial could show one until the OSD has started again. */
	facts->busy = (!osd->up || osd_places_has_lost_disk(&ceph->places, id, view)) && osd->in &&
		      steerer->mode == STEER_ON;
	copy->overridden = entry && entry->stage == AFFINITY_OVERRIDDEN;
	if (copy->overridden && (steerer->mode != STEER_ON ||
				 (facts->health == COPY_WELL && !facts->paused && !facts->busy)))
		affinity_forget(affinities, entry);
	group.id = group.name = copy->name = name.text;
	copy->level = affinity_level(affinities, id);
	if (facts->health != COPY_WELL || copy->level != LEVEL_FREE) {
		group.good_elsewhere = has_good_partner(steerer, view, id);
		facts->refusal = affinity_refusal(affinities, osd);
	}
	facts->objection = !osd->in	 ? "it is out"
			   : !copy->disk ? "its disk is no longer traced"
					 : NULL;
	steerer_visit(steerer, &group);
}

/* Those on this host's disks, and those that the record still has. */
static size_t list_osds(const struct ceph_target *ceph, uint32_t *ids)
{
	const struct affinity_record *record = &ceph->affinities.record;
	size_t count = 0;

	for (size_t i = 0; i < ceph->places.count + record->count; i++) {
		size_t at = 0;

		ids[count] = i < record->count ? record->entries[i].osd
					       : ceph->places.places[i - record->count].osd;
		while (ids[at] != ids[count])
			at++;
		count += at == count;
	}
	return count;
}

static int check_cluster(const struct affinities *affinities, struct error *err)
{
	for (const struct affinity_entry *entry = affinities->record.entries;
	     entry < affinities->record.entries + affinities->record.count; entry++)
		if (strcmp(entry->fsid, affinities->map.fsid) != 0)
			return fail(
				err,
				"%s of the Ceph cluster %s cannot be restored, as `ceph` now reaches %s; if that cluster has gone, stop the agent and remove its rows from %s/" AFFINITY_RECORD_NAME,
				ceph_osd_name(entry->osd).text, entry->fsid, affinities->map.fsid,
				affinities->record.dir->name);
	return 0;
}

static int look(struct steerer *steerer, const struct disk_view *view, struct error *err)
{
	struct ceph_target *ceph = steerer->target;
	struct affinities *affinities = &ceph->affinities;
	uint32_t ids[OSD_MAX_PLACES + AFFINITY_RECORD_MAX];

	if (!ceph->is_loaded) {
		affinities->client =
			(struct ceph_client){COMMAND_LIMIT_NS, &steerer->worker.stopping};
		if (affinity_record_load(&affinities->record, steerer->services.state_dir, err) < 0)
			ceph->damage = *err;
		ceph->is_loaded = true;
	}
	if (*ceph->damage.text)
		return fail(
			err,
			"%s; Ceph is not steered until that file is mended or removed, and the agent restarted",
			ceph->damage.text);
	if (steerer->mode == STEER_OFF && !affinities->record.count)
		return 0;
	refresh_if_due(steerer, view);
	if (*ceph->problem.text)
		return fail(err, "%s", ceph->problem.text);
	if (check_cluster(affinities, err) < 0)
		return -1;
	for (size_t i = 0, count = list_osds(ceph, ids); i < count; i++)
		visit_osd(steerer, view, ids[i]);
	return 1;
}

static int change(struct steerer *steerer, const struct steer_copy *copy, enum steer_level level,
		  struct error *err)
{
	struct ceph_target *ceph = steerer->target;

	/* Each command of a monitor that hangs would take its full time. */
	if (!ceph->refresh_at_ns)
		return fail(err, "the change of another OSD has just failed");
	if (affinity_change(&ceph->affinities, (uint32_t)copy->number, level, err) == 0)
		return 0;
	ceph->refresh_at_ns = 0;
	return -1;
}

const struct target_ops ceph_target_ops = {
	.thread_name = "blkcast-ceph",
	.actions = {[LEVEL_AWAY] = "primary affinity lowered",
		    [LEVEL_HALF_TRIAL] = "primary affinity at half",
		    [LEVEL_FULL_TRIAL] = "primary affinity nearly restored"},
	.outlasts_agent = true,
	.look = look,
	.change = change,
};
