#include "agent/steer/steer.h"

#include <string.h>
#include <zlib.h>

#include "agent/disk/stack.h"
#include "base/log.h"

#define LOOK_NS NS_PER_S
#define FOR_EVER_NS (86400 * NS_PER_S)

/* One member of one array, as it is now. */
struct target {
	const struct md_array *array;
	const struct md_member *member;
	const struct slowness *slowness;
	const struct disk_view *view;
	const struct traced_disk *disk; /* one beneath it, and a slow one if there is any */
	bool slow;
};

static void match_leaf(void *context, const char *name)
{
	struct target *target = context;

	for (size_t i = 0; i < target->view->count && !target->slow; i++) {
		struct traced_disk *disk = target->view->disks[i];

		if (strcmp(disk->info.name, name) == 0) {
			target->disk = disk;
			target->slow = slowness_of(target->slowness, disk).avoided;
		}
	}
}

static void hash_leaf(void *context, const char *name)
{
	struct identity id = identity_of(name);

	*(uint64_t *)context ^= crc32_z(0, (const Bytef *)id.text, strlen(id.text));
}

static struct flag_key key_of(const struct target *target)
{
	struct flag_key key = {.slot = target->member->slot};

	memcpy(key.uuid, target->array->uuid, sizeof(key.uuid));
	stack_each_leaf(target->member->name, hash_leaf, &key.disk);
	return key;
}

static void announce(struct steer *steer, const struct target *target, bool set, const char *reason,
		     int64_t pause_ns)
{
	const struct traced_disk *disk = target->disk;
	json_object *event = event_new(set ? "steer_set" : "steer_clear",
				       disk ? disk->info.name : target->member->name,
				       disk ? disk->info.id.text : NULL);

	json_put_text(event, "array", target->array->name);
	json_put_text(event, "member", target->member->name);
	json_put_text(event, "reason", reason);
	json_put_flag(event, "dry_run", pause_ns < 0);
	json_put_count(event, "pause_us", pause_ns < 0 ? 0 : (uint64_t)(pause_ns / NS_PER_US));
	events_add(steer->services.events, event);
}

static void forget_flag(struct steer *steer, const struct flag_key *entry)
{
	struct error err;

	if (entry && flag_record_remove(&steer->flag_record, entry, &err) < 0)
		log_line("%s", err.text);
}

static bool change_flag(struct steer *steer, const struct target *target, bool set,
			const char *reason)
{
	struct flag_key key = key_of(target);
	struct error err;
	int64_t pause_ns = 0;
	int result = set ? flag_record_add(&steer->flag_record, &key, &err) : 0;

	if (result == 0)
		result = helper_md_flag(steer->services.helper, target->array->name,
					target->member->name, set, &pause_ns, &err);
	/*
	 * A refused flag is not ours, and may by now be the operator's. One in doubt stays on
	 * record.
	 */
	if (result == (set ? HELPER_REFUSED : 0))
		forget_flag(steer, flag_record_find(&steer->flag_record, key.uuid, key.slot));
	if (result == 0)
		announce(steer, target, set, reason, pause_ns);
	else
		log_line("%s: cannot %s write-mostly on %s: %s", target->array->name,
			 set ? "set" : "clear", target->member->name, err.text);
	return result == 0;
}

/* NULL if there is none and none is wanted, or no room. */
static struct steered_member *find_member(struct steer *steer, const struct target *target)
{
	for (struct steered_member *known = steer->members; known < steer->members + steer->count;
	     known++)
		if (known->key.slot == target->member->slot &&
		    strcmp(known->key.uuid, target->array->uuid) == 0)
			return known;
	if (!target->slow || steer->count == FLAG_RECORD_MAX || steer->settings.mode == STEER_OFF)
		return NULL;
	steer->members[steer->count] = (struct steered_member){key_of(target)};
	return &steer->members[steer->count++];
}

/* Brings the record into line with the array. Returns whether that has used up this turn. */
static bool reconcile(struct steer *steer, const struct target *target,
		      struct steered_member *known)
{
	const struct flag_key *entry =
		flag_record_find(&steer->flag_record, target->array->uuid, target->member->slot);

	if (!entry)
		return false;
	if (!target->member->write_mostly || entry->disk != key_of(target).disk) {
		forget_flag(steer, entry);
		if (known && known->memory.flagged) {
			known->memory = (struct member_memory){.overridden = true};
			announce(steer, target, false, "cleared by someone else", 0);
		}
		return true;
	}
	if (known && known->memory.flagged && steer->settings.mode == STEER_ON)
		return false;
	if (!target->array->syncing || steer->worker.stopping)
		change_flag(steer, target, false, "left by an earlier run");
	return true;
}

static int64_t last_change_ns(const struct steer *steer, const struct md_array *array)
{
	int64_t latest_ns = 0;

	for (const struct steered_member *known = steer->members;
	     known < steer->members + steer->count; known++)
		if (strcmp(known->key.uuid, array->uuid) == 0 &&
		    known->memory.changed_ns > latest_ns)
			latest_ns = known->memory.changed_ns;
	return latest_ns;
}

static void apply(struct steer *steer, const struct target *target, struct steered_member *known,
		  struct steer_decision move)
{
	bool set = move.action == STEER_SET;

	if (move.action == STEER_REFUSE && move.reason != known->refusal)
		log_line("%s: not moving reads off %s: %s", target->array->name,
			 target->member->name, move.reason);
	known->refusal = move.action == STEER_REFUSE ? move.reason : NULL;
	if (!set && move.action != STEER_CLEAR)
		return;
	if (steer->settings.mode == STEER_DRY_RUN)
		announce(steer, target, set, move.reason, -1);
	if (steer->settings.mode == STEER_DRY_RUN || change_flag(steer, target, set, move.reason))
		known->memory.flagged = set;
	known->memory.changed_ns = worker_now_ns(&steer->worker);
}

static void steer_array(struct steer *steer, const struct md_array *array,
			const struct disk_view *view)
{
	struct target targets[MD_MAX_MEMBERS];
	bool slow[MD_MAX_MEMBERS];

	for (size_t i = 0; i < array->count; i++) {
		targets[i] =
			(struct target){array, &array->members[i], steer->services.slowness, view};
		stack_each_leaf(array->members[i].name, match_leaf, &targets[i]);
		slow[i] = targets[i].slow;
	}
	for (size_t i = 0; i < array->count; i++) {
		struct steered_member *known = find_member(steer, &targets[i]);
		struct steer_input now = {array,
					  i,
					  slow,
					  worker_now_ns(&steer->worker),
					  steer->settings.gap_ns,
					  last_change_ns(steer, array)};

		if (array->members[i].changing || reconcile(steer, &targets[i], known) || !known)
			continue;
		if (!steer->worker.stopping)
			apply(steer, &targets[i], known, steer_decide(&known->memory, &now));
		else if (known->memory.flagged)
			apply(steer, &targets[i], known,
			      (struct steer_decision){STEER_CLEAR, "the agent is stopping"});
	}
}

static bool has_work(const struct steer *steer, const struct disk_view *view)
{
	for (size_t i = 0; steer->settings.mode != STEER_OFF && i < view->count; i++)
		if (slowness_of(steer->services.slowness, view->disks[i]).avoided)
			return true;
	return steer->flag_record.count || steer->count;
}

static int64_t steer_all(void *context)
{
	struct steer *steer = context;
	struct disk_view view;
	struct md_array array;
	struct error err;

	/* Without knowing which flags are ours, touching any could undo an operator's. */
	if (!steer->loaded &&
	    flag_record_load(&steer->flag_record, steer->services.state_dir, &err) < 0) {
		log_line("%s; no RAID1 is steered until that file is mended or removed", err.text);
		steer->broken = true;
	}
	steer->loaded = true;
	if (steer->broken)
		return FOR_EVER_NS;
	disk_view_open(&view, steer->services.table);
	if (has_work(steer, &view)) {
		glob_t found = sysfs_glob("/sys/block/md*");

		for (size_t i = 0; i < found.gl_pathc; i++)
			if (md_read(basename(found.gl_pathv[i]), &array))
				steer_array(steer, &array, &view);
		globfree(&found);
	}
	disk_view_close(&view);
	return steer->settings.mode == STEER_OFF && !steer->flag_record.count ? FOR_EVER_NS
									      : LOOK_NS;
}

static void undo_all(void *context)
{
	steer_all(context);
}

void steer_init(struct steer *steer, struct steer_services services, struct steer_settings settings)
{
	steer->worker = (struct worker){"blkcast-steer", 0, -1, steer_all, steer, undo_all};
	steer->settings = settings;
	steer->services = services;
}
