#include "agent/hotplug/hotplug.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define KERNEL_UEVENTS 1
#define SCAN_PERIOD_NS (5 * NS_PER_S)
#define SETTLE_NS (50 * NS_PER_MS) /* events come in bursts, and one scan serves a burst */

static bool is_chosen(const struct hotplug *hotplug, const struct disk *disk)
{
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

static void drop_departed(struct hotplug *hotplug)
{
	for (size_t i = hotplug->table->count; i-- > 0;) {
		struct traced_disk *disk = hotplug->table->disks[i];
		const struct disk *now = inventory_find(&hotplug->inventory, disk->info.name);

		if (now && now->diskseq == disk->info.diskseq && is_chosen(hotplug, now))
			continue;
		log_line("%s: no longer traced: it has gone, or left the devices named",
			 disk->info.name);
		disk_table_remove(hotplug->table, disk);
		/* At once, since the next disk may get its slot. */
		tracing_link_board(hotplug->tracing);
	}
}

static int follow(struct hotplug *hotplug, const struct disk *disk, struct error *err)
{
	struct traced_disk *traced = find_traced(hotplug->table, disk->diskseq);

	if (traced)
		return tracing_follow(hotplug->tracing, traced, disk, err);
	if (!is_chosen(hotplug, disk))
		return 0;
	if (!disk_table_add(hotplug->table, disk, err))
		return fail_at(err, "%s: cannot trace it", disk->name);
	log_line("%s: tracing %s", disk->name, disk->id.text);
	hotplug->changed = true;
	return 0;
}

int hotplug_add_disks(struct hotplug *hotplug, struct disk_table *table, struct tracing *tracing,
		      struct error *err)
{
	hotplug->table = table;
	hotplug->tracing = tracing;
	for (size_t i = 0; i < hotplug->inventory.count; i++)
		if (follow(hotplug, &hotplug->inventory.disks[i], err) < 0)
			return -1;
	tracing_link_board(tracing);
	return 0;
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
	drop_departed(hotplug);
	for (size_t i = 0; i < hotplug->inventory.count; i++)
		if (follow(hotplug, &hotplug->inventory.disks[i], &err) < 0)
			log_line("%s", err.text);
	/*
	 * Walking every device is the costly part of a scan, and a quiet host with no reader can
	 * skip it.
	 */
	if (hotplug->changed || hotplug->tracing->readers->attached)
		tracing_link_board(hotplug->tracing);
	hotplug->changed = false;
}

/* Only a hint to look. Hidden NVMe paths send no event, nor does any disk to some containers. */
static bool read_uevents(int uevents)
{
	static const char block[] = "SUBSYSTEM=block";
	char message[4096];
	bool heard = false;

	for (ssize_t size; (size = recv(uevents, message, sizeof(message), MSG_DONTWAIT)) > 0;)
		heard |= memmem(message, (size_t)size, block, sizeof(block)) != NULL;
	return heard;
}

/* On a quiet host a scan would be half of all that the agent does. */
static bool may_have_changed(struct hotplug *hotplug)
{
	uint64_t stamp = inventory_stamp(), before = hotplug->stamp;
	bool busy =
		hotplug->changed || hotplug->absent_count || hotplug->tracing->readers->attached;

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

	hotplug->changed |= read_uevents(hotplug->worker.trigger_fd);
	if (hotplug->changed && hotplug->scan_at_ns > now_ns + SETTLE_NS)
		hotplug->scan_at_ns = now_ns + SETTLE_NS;
	if (now_ns >= hotplug->scan_at_ns) {
		if (may_have_changed(hotplug))
			rescan(hotplug);
		hotplug->scan_at_ns = now_ns + SCAN_PERIOD_NS;
	}
	return hotplug->scan_at_ns - clock_now_ns();
}

int hotplug_start(struct hotplug *hotplug, struct error *err)
{
	struct sockaddr_nl kernel = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
	int uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

	if (uevents < 0 || bind(uevents, (struct sockaddr *)&kernel, sizeof(kernel)) < 0)
		log_line("cannot hear of new disks (%m), so they will be found within %s",
			 format_duration(SCAN_PERIOD_NS).text);
	hotplug->worker = (struct worker){"blkcast-hotplug", 0, uevents, scan_when_due, hotplug};
	return worker_start(&hotplug->worker, err);
}

void hotplug_free(struct hotplug *hotplug)
{
	if (hotplug->worker.run && hotplug->worker.trigger_fd >= 0)
		close(hotplug->worker.trigger_fd);
	while (hotplug->table && hotplug->table->count)
		disk_table_remove(hotplug->table, hotplug->table->disks[0]);
	inventory_free(&hotplug->inventory);
	selection_free(&hotplug->named);
	selection_free(&hotplug->excluded);
}
