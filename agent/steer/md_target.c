#include "agent/steer/md_target.h"

#include <assert.h>
#include <string.h>

#include "agent/disk/stack.h"
#include "base/log.h"

static_assert(MD_MAX_MEMBERS <= STEER_MAX_COPIES, "an array is one group");

struct leaf_search {
	const struct steerer *steerer;
	const struct disk_view *view;
	struct steer_group *group;
	size_t member;
};

static void add_leaf(void *context, const char *name)
{
	const struct leaf_search *search = context;

	for (size_t i = 0; i < search->view->count; i++)
		if (strcmp(search->view->disks[i]->info.name, name) == 0)
			steerer_add_disk(search->steerer, search->group, search->member,
					 search->view->disks[i]);
}

static void forget_flag(struct md_target *md, uint64_t slot)
{
	const struct flag_key *entry = flag_record_find(&md->record, md->array.uuid, slot);
	struct error err;

	if (entry && flag_record_remove(&md->record, entry, &err) < 0)
		log_line("%s", err.text);
}

/* Forgets a flag that has gone, so that a later one of the operator's is not taken for it. */
static enum flag_state check_flag(const struct steerer *steerer, const struct md_member *member)
{
	struct md_target *md = steerer->target;
	const struct flag_key *entry = flag_record_find(&md->record, md->array.uuid, member->slot);
	enum flag_state state = entry ? flag_state_of(entry, member) : FLAG_GONE;
	struct error ignored; /* the next flag's receipt replaces this one */
	int64_t pause_ns;

	if (entry && state == FLAG_GONE) {
		helper_md_flag(steerer->services.helper, JOB_MD_FORGET, md->array.name,
			       member->name, &pause_ns, &ignored);
		forget_flag(md, member->slot);
	}
	return state;
}

static void visit_array(struct steerer *steerer, const struct disk_view *view)
{
	const struct md_array *array = &((struct md_target *)steerer->target)->array;
	struct steer_group group = {array->uuid, array->name, array->count};

	for (size_t i = 0; i < array->count; i++) {
		const struct md_member *member = &array->members[i];
		enum flag_state flag = check_flag(steerer, member);

		group.copies[i] = (struct steer_copy){
			.number = member->slot,
			.name = member->name,
			.level = flag == FLAG_GONE ? LEVEL_FREE : LEVEL_AWAY,
			.out_of_reach = member->changing || flag == FLAG_OUT_OF_REACH,
		};
		group.facts[i] = (struct copy_facts){
			.busy = array->syncing,
			.serves = member->in_sync && !member->write_mostly,
			.refusal = md_refusal(array, member),
			.objection = array->write_behind ? "write-behind was turned on" : NULL,
		};
		stack_each_leaf(member->name, add_leaf,
				&(struct leaf_search){steerer, view, &group, i});
	}
	steerer_visit(steerer, &group);
}

static bool has_work(const struct steerer *steerer, const struct disk_view *view)
{
	const struct md_target *md = steerer->target;

	for (size_t i = 0; steerer->mode != STEER_OFF && i < view->count; i++)
		if (slowness_of(steerer->services.slowness, view->disks[i]).avoided)
			return true;
	return md->record.count || steerer->count;
}

static int look(struct steerer *steerer, const struct disk_view *view, struct error *err)
{
	struct md_target *md = steerer->target;

	if (!md->is_loaded && flag_record_load(&md->record, steerer->services.state_dir, err) < 0)
		md->damage = *err;
	md->is_loaded = true;
	/* Without knowing which flags are ours, touching any could undo an operator's. */
	if (*md->damage.text)
		return fail(
			err,
			"%s; no RAID1 is steered until that file is mended or removed, and the agent restarted",
			md->damage.text);
	if (!has_work(steerer, view))
		return steerer->mode != STEER_OFF;
	glob_t found = sysfs_glob("/sys/block/md*");
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (md_read(basename(found.gl_pathv[i]), &md->array))
			visit_array(steerer, view);
	globfree(&found);
	return 1;
}

static int record_flag(struct md_target *md, uint64_t slot, struct error *err)
{
	struct flag_key key = {.slot = slot};

	memcpy(key.uuid, md->array.uuid, sizeof(key.uuid));
	for (size_t i = 0; i < md->array.count; i++)
		if (md->array.members[i].slot == slot)
			key.disk = md_disk_hash(&md->array.members[i]);
	return flag_record_add(&md->record, &key, err);
}

static int change(struct steerer *steerer, const struct steer_copy *copy, enum steer_level level,
		  struct error *err)
{
	struct md_target *md = steerer->target;
	bool set = level == LEVEL_AWAY;

	if (set && record_flag(md, copy->number, err) < 0)
		return -1;
	int result = helper_md_flag(steerer->services.helper, set ? JOB_MD_SET : JOB_MD_CLEAR,
				    md->array.name, copy->name, &md->pause_ns, err);
	/* A refused flag is not ours, and may be the operator's. One in doubt stays on record. */
	if (result == (set ? HELPER_REFUSED : 0))
		forget_flag(md, copy->number);
	return result < 0 ? -1 : 0;
}

static void add_to_event(struct steerer *steerer, const struct steer_copy *copy, json_object *event)
{
	struct md_target *md = steerer->target;

	json_put_text(event, "array", md->array.name);
	json_put_text(event, "member", copy->name);
	json_put_count(event, "pause_us", (uint64_t)(md->pause_ns / NS_PER_US));
	md->pause_ns = 0;
}

const struct target_ops md_target_ops = {
	.thread_name = "blkcast-steer",
	.actions = {[LEVEL_AWAY] = "write-mostly"},
	.look = look,
	.change = change,
	.add_to_event = add_to_event,
};
