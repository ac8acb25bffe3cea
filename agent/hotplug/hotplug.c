#include "agent/hotplug/hotplug.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"

#define SCAN_PERIOD_NS (5 * NS_PER_S)
#define MOUNTS_GAP_NS (500 * NS_PER_MS) /* containers mount all the time */
#define SETTLE_NS (50 * NS_PER_MS)	/* events come in bursts, and one scan serves a burst */

static bool is_chosen(void *context, const struct disk *disk)
{
	const struct hotplug *hotplug = context;

	return (hotplug->named.count ? selection_has(&hotplug->named, disk) : disk->local) &&
	       !selection_has(&hotplug->excluded, disk);
}

int hotplug_choose(struct hotplug *hotplug, char *const *named, char *const *excluded,
		   struct error *err)
{
	if (inventory_scan(&hotplug->inventory, err) < 0)
		return -1;
	for (; *named; named++)
		if (selection_add(&hotplug->named, *named, &hotplug->inventory, err) < 0)
			return -1;
	for (; *excluded && hotplug->absent_count < MAX_RINGS; excluded++) {
		if (selection_add(&hotplug->excluded, *excluded, &hotplug->inventory, err) == 0)
			continue;
		log_line("--exclude %s; it will be left out if it comes", err->text);
		hotplug->absent[hotplug->absent_count++] = *excluded;
	}
	for (size_t i = 0; i < hotplug->inventory.count; i++)
		if (is_chosen(hotplug, &hotplug->inventory.disks[i]))
			return 0;
	return fail(
		err,
		"no disk to trace: %s; name one as an argument (loop and network disks are traced only when named)",
		hotplug->excluded.count ? "--exclude leaves none"
					: "/sys/block shows no local disk that is sent requests");
}

static struct traced_disk *find_traced(const struct disk_table *table, uint64_t diskseq)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->disks[i]->info.diskseq == diskseq)
			return table->disks[i];
	return NULL;
}

static void ask_disks(struct hotplug *hotplug)
{
	hotplug->unanswered = inventory_ask(&hotplug->inventory, is_chosen, hotplug);
	selection_follow(&hotplug->named, &hotplug->inventory);
	selection_follow(&hotplug->excluded, &hotplug->inventory);
}

/* A disk that was traced before it had said what it is starts anew, with what was stored of it. */
static bool has_answered_late(const struct disk *traced, const struct disk *now)
{
	return strcmp(traced->id.text, now->id.text) != 0 || traced->rotational != now->rotational;
}

static void drop_departed(struct hotplug *hotplug)
{
	for (size_t i = hotplug->table->count; i-- > 0;) {
		struct traced_disk *disk = hotplug->table->disks[i];
		const struct disk *now = inventory_find(&hotplug->inventory, disk->info.name);
		bool here = now && now->diskseq == disk->info.diskseq;

		if (!here)
			presence_note_departure(hotplug->presence, disk);
		else if (!is_chosen(hotplug, now))
			log_line("%s: no longer traced: it has left the devices named", now->name);
		else if (!has_answered_late(&disk->info, now))
			continue;
		disk_table_remove(hotplug->table, disk);
		/* At once, since the next disk may get its slot. */
		presence_link_board(hotplug->presence);
	}
}

static int follow(struct hotplug *hotplug, const struct disk *disk, struct error *err)
{
	struct traced_disk *traced = find_traced(hotplug->table, disk->diskseq);

	if (traced)
		return tracing_follow(hotplug->tracing, traced, disk, err);
	vanished_note_return(&hotplug->presence->vanished, disk);
	if (!is_chosen(hotplug, disk))
		return 0;
	if (!disk_table_add(hotplug->table, disk, err))
		return fail_at(err, "%s: cannot trace it", disk->name);
	log_line("%s: tracing %s", disk->name, disk->id.text);
	hotplug->changed = true;
	return 0;
}

int hotplug_add_disks(struct hotplug *hotplug, struct presence *presence, struct error *err)
{
	hotplug->table = presence->stage.table;
	hotplug->tracing = presence->tracing;
	hotplug->presence = presence;
	if (host_changes_open(&hotplug->changes, err) < 0)
		log_line("%s, so they will be found within %s", err->text,
			 format_duration(SCAN_PERIOD_NS).text);
	ask_disks(hotplug);
	for (size_t i = 0; i < hotplug->inventory.count; i++)
		if (follow(hotplug, &hotplug->inventory.disks[i], err) < 0)
			return -1;
	presence_refresh(presence);
	presence_link_board(presence);
	return 0;
}

/* md sends no event when it fails such a member, and the array's links must then leave it out. */
static bool any_is_unresponsive(const struct hotplug *hotplug)
{
	for (size_t i = 0; i < hotplug->table->count; i++)
		if (monitor_status(tracing_monitor(hotplug->tracing, hotplug->table->disks[i]))
			    .unresponsive)
			return true;
	return hotplug->presence->vanished.count;
}

static void rescan(struct hotplug *hotplug)
{
	struct error err;

	if (inventory_scan(&hotplug->inventory, &err) < 0) {
		log_line("cannot look for new disks: %s", err.text);
		return;
	}
	for (size_t i = hotplug->absent_count; i-- > 0;)
		if (selection_add(&hotplug->excluded, hotplug->absent[i], &hotplug->inventory,
				  &err) == 0)
			hotplug->absent[i] = hotplug->absent[--hotplug->absent_count];
	ask_disks(hotplug);
	drop_departed(hotplug);
	for (size_t i = 0; i < hotplug->inventory.count; i++)
		if (follow(hotplug, &hotplug->inventory.disks[i], &err) < 0)
			log_line("%s", err.text);
	presence_refresh(hotplug->presence);
	/*
	 * Walking every device is the costly part of a scan, and a quiet host with no reader can
	 * skip it.
	 */
	if (hotplug->changed || hotplug->tracing->readers->attached || any_is_unresponsive(hotplug))
		presence_link_board(hotplug->presence);
	hotplug->changed = false;
}

/* On a quiet host a scan would be half of all that the agent does. */
static bool may_have_changed(struct hotplug *hotplug)
{
	uint64_t stamp = inventory_stamp(), before = hotplug->stamp;
	bool busy = hotplug->changed || hotplug->absent_count || hotplug->unanswered ||
		    hotplug->presence->vanished.count || hotplug->tracing->readers->attached;

	for (size_t i = 0; i < hotplug->table->count; i++) {
		struct monitor_status status =
			monitor_status(tracing_monitor(hotplug->tracing, hotplug->table->disks[i]));

		stamp += status.completed;
		busy |= status.verdict != VERDICT_FAST;
	}
	hotplug->stamp = stamp;
	return busy || stamp != before;
}

static int64_t scan_when_due(void *context)
{
	struct hotplug *hotplug = context;
	int64_t now_ns = clock_now_ns();
	struct host_news news = host_changes_read(&hotplug->changes);

	hotplug->changed |= news.devices;
	hotplug->changed |= presence_review(hotplug->presence);
	hotplug->mounts_changed |= news.mounts;
	if (hotplug->changed && hotplug->scan_at_ns > now_ns + SETTLE_NS)
		hotplug->scan_at_ns = now_ns + SETTLE_NS;
	/* At once after a removal, before systemd and mdadm have cleared away what rested on it. */
	if (news.removal || now_ns >= hotplug->scan_at_ns) {
		if (may_have_changed(hotplug))
			rescan(hotplug);
		hotplug->scan_at_ns = now_ns + (news.removal ? SETTLE_NS : SCAN_PERIOD_NS);
	}
	if (hotplug->mounts_changed && now_ns >= hotplug->mounts_read_ns + MOUNTS_GAP_NS) {
		presence_refresh(hotplug->presence);
		hotplug->mounts_changed = false;
		hotplug->mounts_read_ns = now_ns;
	}
	int64_t rest_ns = hotplug->scan_at_ns - clock_now_ns();
	return hotplug->mounts_changed && rest_ns > MOUNTS_GAP_NS ? MOUNTS_GAP_NS : rest_ns;
}

int hotplug_start(struct hotplug *hotplug, struct error *err)
{
	hotplug->worker =
		(struct worker){"blkcast-hotplug", 0, hotplug->changes.any, scan_when_due, hotplug};
	return worker_start(&hotplug->worker, err);
}

void hotplug_free(struct hotplug *hotplug)
{
	if (hotplug->table)
		host_changes_close(&hotplug->changes);
	while (hotplug->table && hotplug->table->count)
		disk_table_remove(hotplug->table, hotplug->table->disks[0]);
	inventory_free(&hotplug->inventory);
	selection_free(&hotplug->named);
	selection_free(&hotplug->excluded);
}
