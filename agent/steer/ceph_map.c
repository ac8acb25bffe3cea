#include "agent/steer/ceph_map.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

#define CLAIMS "blkcast/"
#define EXACTLY "%.16f" /* an affinity has 16 binary places */

struct claim_key {
	char text[32];
};

struct osd_name ceph_osd_name(uint32_t id)
{
	struct osd_name name;

	snprintf(name.text, sizeof(name.text), "osd.%" PRIu32, id);
	return name;
}

static struct claim_key key_of(uint32_t id)
{
	struct claim_key key;

	snprintf(key.text, sizeof(key.text), CLAIMS "%s", ceph_osd_name(id).text);
	return key;
}

bool ceph_copy_uuid(char to[40], const char *text)
{
	return *text && !text[strspn(text, "0123456789abcdef-")] &&
	       snprintf(to, 40, "%s", text) < 40;
}

static bool parse_affinity(json_object *object, uint32_t *affinity)
{
	double value = json_number_at(object, "/primary_affinity");
	bool is_valid = value >= 0 && value <= 1;

	*affinity = is_valid ? (uint32_t)lround(value * CEPH_AFFINITY_ONE) : 0;
	return is_valid;
}

static bool parse_osd(json_object *object, struct ceph_osd *osd)
{
	double id = json_number_at(object, "/osd");

	if (!(id >= 0 && id <= INT32_MAX))
		return false;
	osd->id = (uint32_t)id;
	osd->up_from = json_object_get_uint64(json_at(object, "/up_from"));
	osd->up = json_object_get_boolean(json_at(object, "/up"));
	osd->in = json_object_get_boolean(json_at(object, "/in"));
	return ceph_copy_uuid(osd->uuid, json_text_at(object, "/uuid")) &&
	       parse_affinity(object, &osd->affinity);
}

static int by_id(const void *one, const void *other)
{
	uint32_t a = ((const struct ceph_osd *)one)->id, b = ((const struct ceph_osd *)other)->id;

	return (a > b) - (a < b);
}

static int parse_map(json_object *dump, struct ceph_map *map, struct error *err)
{
	json_object *osds = json_at(dump, "/osds");

	if (!ceph_copy_uuid(map->fsid, json_text_at(dump, "/fsid")) ||
	    !json_object_is_type(osds, json_type_array))
		return fail(err, "`ceph osd dump` gave no fsid and list of OSDs");
	map->count = json_length(osds);
	map->osds = calloc(map->count + 1, sizeof(*map->osds));
	if (!map->osds)
		return fail_no_memory(err);
	for (size_t i = 0; i < map->count; i++)
		if (!parse_osd(json_object_array_get_idx(osds, i), &map->osds[i]))
			return fail(err,
				    "`ceph osd dump` gave an OSD with no id, UUID or affinity");
	qsort(map->osds, map->count, sizeof(*map->osds), by_id);
	return 0;
}

int ceph_map_read_osds(struct ceph_map *map, struct ceph_client *client, struct error *err)
{
	struct ceph_map fresh = {0};
	json_object *dump;

	if (ceph_run(client, CEPH_WORDS("osd", "dump"), &dump, err) < 0)
		return -1;
	int result = parse_map(dump, &fresh, err);
	json_object_put(dump);
	for (size_t i = 0; result == 0 && i < fresh.count; i++) {
		const struct ceph_osd *old = ceph_map_find(map, fresh.osds[i].id);

		fresh.osds[i].is_claimed = old && old->is_claimed;
	}
	ceph_map_free(result < 0 ? &fresh : map);
	if (result == 0)
		*map = fresh;
	return result;
}

int ceph_map_read_claims(struct ceph_map *map, struct ceph_client *client, struct error *err)
{
	json_object *keys;

	if (ceph_run(client, CEPH_WORDS("config-key", "dump", CLAIMS), &keys, err) < 0)
		return -1;
	bool is_whole = json_object_is_type(keys, json_type_object);
	for (struct ceph_osd *osd = map->osds; is_whole && osd < map->osds + map->count; osd++) {
		const char *text =
			json_object_get_string(json_object_object_get(keys, key_of(osd->id).text));
		json_object *claim = text ? json_tokener_parse(text) : NULL;

		osd->is_claimed = text;
		osd->claim_has_its_uuid = strcmp(json_text_at(claim, "/uuid"), osd->uuid) == 0;
		parse_affinity(claim, &osd->claimed_affinity);
		json_object_put(claim);
	}
	json_object_put(keys);
	return is_whole ? 0 : fail(err, "`ceph config-key dump` gave no keys");
}

struct ceph_osd *ceph_map_find(const struct ceph_map *map, uint32_t id)
{
	return map->count ? bsearch(&(struct ceph_osd){id}, map->osds, map->count,
				    sizeof(*map->osds), by_id)
			  : NULL;
}

void ceph_map_free(struct ceph_map *map)
{
	free(map->osds);
	*map = (struct ceph_map){0};
}

int ceph_set_affinity(struct ceph_client *client, uint32_t id, uint32_t affinity, struct error *err)
{
	char value[32];

	snprintf(value, sizeof(value), EXACTLY, (double)affinity / CEPH_AFFINITY_ONE);
	return ceph_run(client,
			CEPH_WORDS("osd", "primary-affinity", ceph_osd_name(id).text, value), NULL,
			err);
}

int ceph_claim(struct ceph_client *client, const struct ceph_osd *osd, struct error *err)
{
	json_object *claim = json_object_new_object();
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	json_put_text(claim, "host", host);
	json_put_text(claim, "uuid", osd->uuid);
	json_object_object_add(claim, "primary_affinity",
			       json_object_new_double((double)osd->affinity / CEPH_AFFINITY_ONE));
	int result = ceph_run(client,
			      CEPH_WORDS("config-key", "set", key_of(osd->id).text,
					 json_object_get_string(claim)),
			      NULL, err);
	json_object_put(claim);
	return result;
}

int ceph_unclaim(struct ceph_client *client, uint32_t id, struct error *err)
{
	return ceph_run(client, CEPH_WORDS("config-key", "rm", key_of(id).text), NULL, err);
}
