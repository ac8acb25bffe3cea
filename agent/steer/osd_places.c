#include "agent/steer/osd_places.h"

#include <string.h>

#include "agent/disk/stack.h"
#include "agent/disk/usage.h"

/* Either may lack the domain. */
static bool is_same_host(const char *one, const char *other)
{
	size_t length = strcspn(one, ".");

	if (strchr(one, '.') && strchr(other, '.'))
		return strcasecmp(one, other) == 0;
	return length && length == strcspn(other, ".") && strncasecmp(one, other, length) == 0;
}

struct placing {
	struct osd_places *places;
	const struct disk_view *view;
	struct osd_place place;
};

/* The first use that is found of a disk stands. */
static void add_place(void *context, const char *name)
{
	struct placing *placing = context;
	struct osd_places *places = placing->places;
	struct osd_place place = placing->place;

	for (size_t i = 0; i < placing->view->count; i++)
		if (usage_is_part_of(name, placing->view->disks[i]->info.name))
			place.diskseq = placing->view->disks[i]->info.diskseq;
	for (size_t i = 0; i < places->count; i++)
		if (places->places[i].osd == place.osd &&
		    places->places[i].diskseq == place.diskseq)
			return;
	if (place.diskseq && places->count < OSD_MAX_PLACES)
		places->places[places->count++] = place;
}

/* Ceph looks through dm, but not through md or bcache. */
static void add_places(struct osd_places *places, json_object *report, const struct ceph_osd *osd,
		       const struct disk_view *view)
{
	static const struct {
		const char *field; /* names, with commas between */
		bool is_read;
	} uses[] = {{"/bluestore_bdev_devices", true},
		    {"/bluefs_db_devices", true},
		    {"/bluefs_wal_devices", false},
		    {"/devices", true}}; /* all that FileStore gives */
	char list[1024];

	for (size_t i = 0; i < COUNT_OF(uses); i++) {
		struct placing placing = {
			places, view, {osd->id, uses[i].is_read, .up_from = osd->up_from}};

		snprintf(list, sizeof(list), "%s", json_text_at(report, uses[i].field));
		for (char *rest = list, *name; (name = strsep(&rest, ","));)
			if (!strchr(name, '/'))
				stack_each_leaf_of(name, STACK_GONE_TOO, add_place, &placing);
	}
}

void osd_places_update(struct osd_places *places, json_object *metadata, const char *host,
		       const struct ceph_map *map, const struct disk_view *view)
{
	size_t kept = 0;

	for (size_t i = 0; i < places->count; i++) {
		const struct ceph_osd *osd = ceph_map_find(map, places->places[i].osd);

		if (osd && (!osd->up || osd->up_from == places->places[i].up_from))
			places->places[kept++] = places->places[i];
	}
	places->count = kept;
	for (size_t i = 0; i < json_length(metadata); i++) {
		json_object *report = json_object_array_get_idx(metadata, i),
			    *id = json_at(report, "/id");
		const struct ceph_osd *osd =
			id ? ceph_map_find(map, (uint32_t)json_object_get_int(id)) : NULL;

		if (osd && osd->up &&
		    (is_same_host(json_text_at(report, "/hostname"), host) ||
		     is_same_host(json_text_at(report, "/container_hostname"), host)))
			add_places(places, report, osd, view);
	}
}

bool osd_places_has_lost_disk(const struct osd_places *places, uint32_t id,
			      const struct disk_view *view)
{
	for (const struct osd_place *place = places->places; place < places->places + places->count;
	     place++) {
		bool is_lost = place->osd == id && place->is_read;

		for (size_t i = 0; is_lost && i < view->count; i++)
			is_lost = view->disks[i]->info.diskseq != place->diskseq;
		if (is_lost)
			return true;
	}
	return false;
}
