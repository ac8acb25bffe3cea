#include "agent/steer/steer.h"

#include <string.h>
#include <zlib.h>

#include "agent/disk/stack.h"
#include "base/clock.h"
#include "base/log.h"

#define LOOK_NS NS_PER_S
#define FOR_EVER_NS (86400 * NS_PER_S)

/* One member of one array, as it is now. */
struct subject {
	const struct md_array *array;
	const struct md_member *member;
	const struct fleet_view *view;
	const struct watched *disk; /* one beneath it, and a slow one if there is any */
	bool slow;
};

static void match_leaf(void *context, const char *name)
{
	struct subject *subject = context;

	for (size_t i = 0; i < subject->view->count && !subject->slow; i++) {
		struct watched *watched = subject->view->disks[i];

		if (strcmp(watched->disk.name, name) == 0) {
			subject->disk = watched;
			subject->slow = slowness_state(&watched->slowness).slow;
		}
	}
}

static void hash_leaf(void *context, const char *name)
{
	struct identity id = identity_of(name);

	*(uint64_t *)context ^= crc32_z(0, (const Bytef *)id.text, strlen(id.text));
}

static struct flag_key key_of(const struct subject *subject)
{
	struct flag_key key = {.slot = subject->member->slot};

	memcpy(key.uuid, subject->array->uuid, sizeof(key.uuid));
	stack_each_leaf(subject->member->name, hash_leaf, &key.disk);
	return key;
}

static void announce(struct steer *steer, const struct subject *subject, bool set,
		     const char *reason, int64_t pause_ns)
{
	const struct watched *disk = subject->disk;
	json_object *event = event_new(set ? "steer_set" : "steer_clear",
				       disk ? disk->disk.name : subject->member->name,
				       disk ? disk->disk.id.text : NULL);

	json_put_text(event, "array", subject->array->name);
	json_put_text(event, "member", subject->member->name);
	json_put_text(event, "reason", reason);
	json_put_flag(event, "dry_run", pause_ns < 0);
	json_put_count(event, "pause_us", pause_ns < 0 ? 0 : (uint64_t)(pause_ns / NS_PER_US));
	events_add(steer->fleet->events, event);
}

static void strike_off(struct steer *steer, const struct flag_key *entry)
{
	struct error err;

	if (entry && ledger_remove(&steer->ledger, entry, &err) < 0)
		log_line("%s", err.text);
}

static bool change_flag(struct steer *steer, const struct subject *subject, bool set,
			const char *reason)
{
	struct flag_key key = key_of(subject);
	struct error err;
	int64_t pause_ns = 0;
	int result = set ? ledger_add(&steer->ledger, &key, &err) : 0;

	if (result == 0)
		result = helper_md_flag(steer->fleet->helper, subject->array->name,
					subject->member->name, set, &pause_ns, &err);
	/*
	 * A refused flag is not ours, and may by now be the operator's. One in doubt stays on
	 * record.
	 */
	if (result == (set ? HELPER_REFUSED : 0))
		strike_off(steer, ledger_find(&steer->ledger, key.uuid, key.slot));
	if (result == 0)
		announce(steer, subject, set, reason, pause_ns);
	else
		log_line("%s: cannot %s write-mostly on %s: %s", subject->array->name,
			 set ? "set" : "clear", subject->member->name, err.text);
	return result == 0;
}

/* NULL if there is none and none is wanted, or no room. */
static struct steered_member *recall(struct steer *steer, const struct subject *subject)
{
	for (struct steered_member *known = steer->members; known < steer->members + steer->count;
	     known++)
		if (known->key.slot == subject->member->slot &&
		    strcmp(known->key.uuid, subject->array->uuid) == 0)
			return known;
	if (!subject->slow || steer->count == LEDGER_MAX || steer->settings.mode == STEER_OFF)
		return NULL;
	steer->members[steer->count] = (struct steered_member){key_of(subject)};
	return &steer->members[steer->count++];
}

/* Brings the ledger into line with the array. Returns whether that has used up this turn. */
static bool reconcile(struct steer *steer, const struct subject *subject,
		      struct steered_member *known)
{
	const struct flag_key *entry =
		ledger_find(&steer->ledger, subject->array->uuid, subject->member->slot);

	if (!entry)
		return false;
	if (!subject->member->write_mostly || entry->disk != key_of(subject).disk) {
		strike_off(steer, entry);
		if (known && known->memory.flagged) {
			known->memory = (struct member_memory){.hands_off = true};
			announce(steer, subject, false, "cleared by someone else", 0);
		}
		return true;
	}
	if (known && known->memory.flagged && steer->settings.mode == STEER_ON)
		return false;
	if (!subject->array->syncing || steer->worker.stopping)
		change_flag(steer, subject, false, "left by an earlier run");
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

static void carry_out(struct steer *steer, const struct subject *subject,
		      struct steered_member *known, struct steer_move move)
{
	bool set = move.action == STEER_SET;

	if (move.action == STEER_REFUSE && move.reason != known->refusal)
		log_line("%s: not moving reads off %s: %s", subject->array->name,
			 subject->member->name, move.reason);
	known->refusal = move.action == STEER_REFUSE ? move.reason : NULL;
	if (!set && move.action != STEER_CLEAR)
		return;
	if (steer->settings.mode == STEER_DRY_RUN)
		announce(steer, subject, set, move.reason, -1);
	if (steer->settings.mode == STEER_DRY_RUN || change_flag(steer, subject, set, move.reason))
		known->memory.flagged = set;
	known->memory.changed_ns = clock_now_ns();
}

static void steer_array(struct steer *steer, const struct md_array *array,
			const struct fleet_view *view)
{
	struct subject subjects[MD_MAX_MEMBERS];
	bool slow[MD_MAX_MEMBERS];

	for (size_t i = 0; i < array->count; i++) {
		subjects[i] = (struct subject){array, &array->members[i], view};
		stack_each_leaf(array->members[i].name, match_leaf, &subjects[i]);
		slow[i] = subjects[i].slow;
	}
	for (size_t i = 0; i < array->count; i++) {
		struct steered_member *known = recall(steer, &subjects[i]);
		struct steer_case now = {array,
					 i,
					 slow,
					 clock_now_ns(),
					 steer->settings.gap_ns,
					 last_change_ns(steer, array)};

		if (array->members[i].changing || reconcile(steer, &subjects[i], known) || !known)
			continue;
		if (!steer->worker.stopping)
			carry_out(steer, &subjects[i], known, steer_decide(&known->memory, &now));
		else if (known->memory.flagged)
			carry_out(steer, &subjects[i], known,
				  (struct steer_move){STEER_CLEAR, "the agent is stopping"});
	}
}

static bool has_work(const struct steer *steer, const struct fleet_view *view)
{
	for (size_t i = 0; steer->settings.mode != STEER_OFF && i < view->count; i++)
		if (slowness_state(&view->disks[i]->slowness).slow)
			return true;
	return steer->ledger.count || steer->count;
}

static int64_t look_over(void *context)
{
	struct steer *steer = context;
	struct fleet_view view;
	struct md_array array;
	struct error err;

	/* Without knowing which flags are ours, touching any could undo an operator's. */
	if (!steer->loaded && ledger_load(&steer->ledger, &err) < 0) {
		log_line(
			"%s; no RAID1 is steered until that file, in the state directory, is mended or removed",
			err.text);
		steer->broken = true;
	}
	steer->loaded = true;
	if (steer->broken)
		return FOR_EVER_NS;
	fleet_open_view(steer->fleet, &view);
	if (has_work(steer, &view)) {
		glob_t found = sysfs_glob("/sys/block/md*");

		for (size_t i = 0; i < found.gl_pathc; i++)
			if (md_read(basename(found.gl_pathv[i]), &array))
				steer_array(steer, &array, &view);
		globfree(&found);
	}
	fleet_close_view(&view);
	return steer->settings.mode == STEER_OFF && !steer->ledger.count ? FOR_EVER_NS : LOOK_NS;
}

static void undo_all(void *context)
{
	look_over(context);
}

int steer_start(struct steer *steer, struct fleet *fleet, struct steer_settings settings,
		struct error *err)
{
	steer->worker = (struct worker){"blkcast-steer", 0, -1, look_over, steer, undo_all};
	steer->settings = settings;
	steer->fleet = fleet;
	return worker_start(&steer->worker, err);
}
