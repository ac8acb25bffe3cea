#include "agent/steer/steer.h"

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	struct steer *steer = context;
	json_object *steered = json_object_new_array(), *not_steered = json_object_new_array();

	steerer_describe(&steer->md, disk, steered, not_steered);
	steerer_describe(&steer->ceph, disk, steered, not_steered);
	json_object_object_add(object, "steered", steered);
	json_object_object_add(object, "not_steered", not_steered);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	struct steer *steer = context;
	struct error md = steerer_problem(&steer->md), ceph = steerer_problem(&steer->ceph);
	char both[sizeof(md.text) + sizeof(ceph.text) + 2];

	snprintf(both, sizeof(both), "%s%s%s", md.text, *md.text && *ceph.text ? ". " : "",
		 ceph.text);
	json_put_text(object, "steer_problem", *both ? both : NULL);
}

void steer_init(struct steer *steer, struct steer_services services, struct steer_settings settings)
{
	static const struct stage_ops ops = {
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	steer->ceph_target.affinities.limit = settings.ceph_limit;
	steerer_init(&steer->md, &md_target_ops, &steer->md_target, services, settings.md,
		     settings.gap_ns);
	steerer_init(&steer->ceph, &ceph_target_ops, &steer->ceph_target, services, settings.ceph,
		     settings.gap_ns);
	disk_table_add_stage(services.table, &steer->stage, &ops, steer);
}

void steer_free(struct steer *steer)
{
	ceph_map_free(&steer->ceph_target.affinities.map);
}
