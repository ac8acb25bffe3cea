#include "agent/core/hotplug.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/trace/disk_space.h"
#include "base/clock.h"
#include "base/log.h"

#define KERNEL_UEVENTS 1
#define SETTLE_NS (50 * NS_PER_MS) /* events come in bursts, and one scan serves a burst */

static bool is_chosen(const struct survey *survey, const struct disk *disk)
{
	return (survey->named.count ? selection_has(&survey->named, disk) : disk->local) &&
	       !selection_has(&survey->excluded, disk);
}

int survey_choose(struct survey *survey, char *const *named, char *const *excluded,
		  struct error *err)
{
	if (inventory_scan(&survey->inventory, err) < 0)
		return -1;
	for (; *named; named++)
		if (selection_add(&survey->named, *named, &survey->inventory, err) < 0)
			return -1;
	for (; *excluded && survey->absent_count < MAX_RINGS; excluded++) {
		if (selection_add(&survey->excluded, *excluded, &survey->inventory, err) == 0)
			continue;
		log_line("--exclude %s; it will be left out if it comes", err->text);
		survey->absent[survey->absent_count++] = *excluded;
	}
	for (size_t i = 0; i < survey->inventory.count; i++)
		if (is_chosen(survey, &survey->inventory.disks[i]))
			return 0;
	return fail(
		err,
		"no disk to trace: %s; name one as an argument (loop and network disks are traced only when named)",
		survey->excluded.count ? "--exclude leaves none"
				       : "/sys/block shows no local disk that is sent requests");
}

static struct watched *find_watched(const struct fleet *fleet, uint64_t diskseq)
{
	for (size_t i = 0; i < fleet->count; i++)
		if (fleet->disks[i]->disk.diskseq == diskseq)
			return fleet->disks[i];
	return NULL;
}

static void link_board(struct survey *survey)
{
	struct board_entry entries[MAX_RINGS];
	struct fleet *fleet = survey->fleet;
	struct error err;

	for (size_t i = 0; i < fleet->count; i++)
		entries[i] = (struct board_entry){fleet->disks[i]->disk.name,
						  monitor_board_slot(fleet->disks[i]->monitor)};
	if (board_file_link(fleet->board, entries, fleet->count, &err) < 0)
		log_line("some devices are missing from the board: %s", err.text);
}

static void drop_departed(struct survey *survey)
{
	struct fleet *fleet = survey->fleet;

	for (size_t i = fleet->count; i-- > 0;) {
		struct watched *watched = fleet->disks[i];
		const struct disk *now = inventory_find(&survey->inventory, watched->disk.name);

		if (now && now->diskseq == watched->disk.diskseq && is_chosen(survey, now))
			continue;
		log_line("%s: no longer traced: it has gone, or left the devices named",
			 watched->disk.name);
		slowness_end(&watched->slowness, "the disk has gone");
		fleet_remove(fleet, watched);
		/* At once, since the next disk may get its slot. */
		link_board(survey);
	}
}

/* The agent may have started in the middle of a hang. */
static void check_for_older_io(struct watched *watched)
{
	if (monitor_status(watched->monitor).completed == 0)
		monitor_set_busy_before(
			watched->monitor,
			strpbrk(sysfs_read("/sys/block/%s/inflight", watched->disk.name).text,
				"123456789"));
}

static int follow(struct survey *survey, const struct disk *disk, struct error *err)
{
	struct watched *watched = find_watched(survey->fleet, disk->diskseq);

	if (watched && memcmp(&watched->disk.paths, &disk->paths, sizeof(disk->paths)) != 0) {
		if (monitor_route(watched->monitor, &disk->paths, err) < 0)
			return fail_at(err, "%s: cannot follow its paths", disk->name);
		watched->disk.paths = disk->paths;
	}
	if (watched)
		check_for_older_io(watched);
	if (watched || !is_chosen(survey, disk))
		return 0;
	watched = fleet_add(survey->fleet, disk, err);
	if (!watched)
		return fail_at(err, "%s: cannot trace it", disk->name);
	check_for_older_io(watched);
	log_line("%s: tracing %s", disk->name, disk->id.text);
	survey->stirred = true;
	if (survey->listener)
		worker_wake(survey->listener);
	return 0;
}

int survey_first(struct survey *survey, struct fleet *fleet, struct error *err)
{
	survey->fleet = fleet;
	for (size_t i = 0; i < survey->inventory.count; i++)
		if (follow(survey, &survey->inventory.disks[i], err) < 0)
			return -1;
	link_board(survey);
	return 0;
}

static void rescan(struct survey *survey)
{
	struct error err;

	if (inventory_scan(&survey->inventory, &err) < 0) {
		log_line("cannot look for new disks: %s", err.text);
		return;
	}
	for (size_t i = survey->absent_count; i-- > 0;)
		if (selection_add(&survey->excluded, survey->absent[i], &survey->inventory, &err) ==
		    0)
			survey->absent[i] = survey->absent[--survey->absent_count];
	drop_departed(survey);
	for (size_t i = 0; i < survey->inventory.count; i++)
		if (follow(survey, &survey->inventory.disks[i], &err) < 0)
			log_line("%s", err.text);
	/*
	 * Walking every device is the dear part of a scan, and a quiet host with no reader can skip
	 * it.
	 */
	if (survey->stirred || survey->fleet->board->has_readers)
		link_board(survey);
	survey->stirred = false;
}

/* A disk that has done no I/O is as full as it was, and is left to sleep. */
static void measure_space(struct survey *survey)
{
	struct watched *subjects[MAX_RINGS];
	struct usage usages[MAX_RINGS];
	size_t count = 0;

	for (size_t i = 0; i < survey->fleet->count; i++) {
		struct watched *watched = survey->fleet->disks[i];
		uint64_t completed = monitor_status(watched->monitor).completed;

		if (completed == watched->completed_when_measured)
			continue;
		watched->completed_when_measured = completed;
		subjects[count] = watched;
		usages[count++].name = watched->disk.name;
	}
	usage_measure(survey->fleet->helper, usages, count);
	for (size_t i = 0; i < count; i++)
		monitor_set_space(subjects[i]->monitor, usages[i].space);
}

/* Only a hint to look. Hidden NVMe paths send no event, nor does any disk to some containers. */
static bool heard_of_disks(int uevents)
{
	static const char block[] = "SUBSYSTEM=block";
	char message[4096];
	bool heard = false;

	for (ssize_t size; (size = recv(uevents, message, sizeof(message), MSG_DONTWAIT)) > 0;)
		heard |= memmem(message, (size_t)size, block, sizeof(block)) != NULL;
	return heard;
}

/* On a quiet host a scan would be half of all that the agent does. */
static bool may_have_changed(struct survey *survey)
{
	uint64_t stamp = inventory_stamp(), before = survey->stamp;
	bool busy = survey->stirred || survey->absent_count || survey->fleet->board->has_readers;

	for (size_t i = 0; i < survey->fleet->count; i++) {
		struct monitor_status status = monitor_status(survey->fleet->disks[i]->monitor);

		stamp += status.completed;
		busy |= status.verdict != VERDICT_FAST;
	}
	survey->stamp = stamp;
	return busy || stamp != before;
}

static int64_t look_around(void *context)
{
	struct survey *survey = context;
	int64_t now_ns = clock_now_ns();

	survey->stirred |= heard_of_disks(survey->worker.trigger_fd);
	if (survey->stirred && survey->scan_at_ns > now_ns + SETTLE_NS)
		survey->scan_at_ns = now_ns + SETTLE_NS;
	if (now_ns < survey->scan_at_ns && now_ns < survey->measure_at_ns)
		return (survey->scan_at_ns < survey->measure_at_ns ? survey->scan_at_ns
								   : survey->measure_at_ns) -
		       now_ns;
	if (now_ns >= survey->scan_at_ns) {
		if (may_have_changed(survey))
			rescan(survey);
		survey->scan_at_ns = now_ns + USAGE_PERIOD_NS;
	}
	if (now_ns >= survey->measure_at_ns) {
		measure_space(survey);
		survey->measure_at_ns = now_ns + USAGE_PERIOD_NS;
	}
	return 0;
}

int survey_start(struct survey *survey, struct worker *listener, struct error *err)
{
	struct sockaddr_nl kernel = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
	int uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

	if (uevents < 0 || bind(uevents, (struct sockaddr *)&kernel, sizeof(kernel)) < 0)
		log_line("cannot hear of new disks (%m), so they will be found within %s",
			 format_duration(USAGE_PERIOD_NS).text);
	survey->listener = listener;
	survey->worker = (struct worker){"blkcast-survey", 0, uevents, look_around, survey};
	return worker_start(&survey->worker, err);
}

void survey_free(struct survey *survey)
{
	if (survey->worker.chore && survey->worker.trigger_fd >= 0)
		close(survey->worker.trigger_fd);
	while (survey->fleet && survey->fleet->count)
		fleet_remove(survey->fleet, survey->fleet->disks[0]);
	inventory_free(&survey->inventory);
	selection_free(&survey->named);
	selection_free(&survey->excluded);
}
