#include "agent/hotplug/presence.h"

#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent/disk/stack.h"
#include "base/clock.h"
#include "base/errand.h"

#define REVIEW_NS (60 * NS_PER_S)
#define OPENERS_WAIT_NS NS_PER_S

/* The kernel fails what is in flight before it removes a disk, or gives up on a controller. */
#define FAILED_LATELY_NS (10 * NS_PER_S)
#define FAILED_BEFORE_SILENCE_NS (300 * NS_PER_S)
#define WAS_PENDING_NS NS_PER_S /* a younger request may be one whose end was missed */

struct disk_presence {
	struct disk_usage usage;
	struct mount_points shown;
	struct disk_osds osds;
};

static struct disk_presence *state_of(const struct presence *presence,
				      const struct traced_disk *disk)
{
	return stage_state(&presence->stage, disk);
}

void presence_refresh(struct presence *presence)
{
	const struct disk_table *table = presence->stage.table;
	struct disk_usage *usages[MAX_RINGS];

	for (size_t i = 0; i < table->count; i++) {
		usages[i] = &state_of(presence, table->disks[i])->usage;
		usage_note_numbers(usages[i]);
	}
	if (!usage_find_mounts(usages, table->count))
		return;
	pthread_mutex_lock(&presence->lock);
	for (size_t i = 0; i < table->count; i++)
		state_of(presence, table->disks[i])->shown = usages[i]->mounts;
	pthread_mutex_unlock(&presence->lock);
}

struct opener_search {
	int list;
	struct disk_usage usage;
	bool found;
};

/* The kernel may have to close a file on our behalf as it goes, and that can wait for a disk. */
static void search_openers(void *context)
{
	struct opener_search *search = context;
	uint32_t numbers[256];

	for (ssize_t got; !search->found && (got = read(search->list, numbers, sizeof(numbers)));) {
		if (got < 0 && errno != EAGAIN)
			break;
		for (ssize_t i = 0; i < got / (ssize_t)sizeof(*numbers); i++)
			search->found |= usage_has_number(
				&search->usage, makedev(numbers[i] >> 20, numbers[i] & 0xfffff));
	}
	close(search->list);
}

static bool is_open(const struct presence *presence, const struct disk_usage *usage)
{
	struct error ignored; /* the other signs still count */
	struct opener_search search = {helper_list_openers(presence->tracing->helper, &ignored),
				       *usage};

	if (search.list < 0)
		return false;
	struct errand *errand = errand_start(search_openers, &search, sizeof(search));
	if (!errand) {
		close(search.list);
		return false;
	}
	const struct opener_search *done = errand_result(errand, clock_now_ns() + OPENERS_WAIT_NS);
	bool found = done && done->found;
	errand_drop(errand);
	return found;
}

/* The kernel gives away no name that is in use, though a slot keeps its own when a card is pulled.
 */
static bool has_passed_on(const char *name, uint64_t diskseq)
{
	uint64_t now = sysfs_number("/sys/block/%s/diskseq", name);

	return now && now != diskseq &&
	       (strncmp(name, "loop", 4) == 0 || sysfs_number("/sys/block/%s/size", name));
}

/* Of a disk that has gone. NULL if nothing holds it. */
static const char *find_user(const struct presence *presence, struct disk_usage *usage,
			     uint64_t diskseq)
{
	usage->mounts.count = 0;
	if (has_passed_on(usage->name, diskseq))
		return NULL;
	usage_note_numbers(usage);
	usage_find_mounts(&usage, 1);
	return usage->mounts.count	  ? "mounted"
	       : usage_is_swap(usage)	  ? "swap"
	       : usage_is_held(usage)	  ? "held"
	       : is_open(presence, usage) ? "open"
					  : NULL;
}

static bool had_io_in_flight(const struct monitor_status *status)
{
	return status->oldest_pending_ns >= WAS_PENDING_NS ||
	       status->oldest_flush_ns >= WAS_PENDING_NS ||
	       (status->last_failure_ns > status->last_success_ns - WAS_PENDING_NS &&
		status->last_failure_ns &&
		status->verdict_ns - status->last_failure_ns <
			(status->unresponsive ? FAILED_BEFORE_SILENCE_NS : FAILED_LATELY_NS));
}

void presence_note_departure(struct presence *presence, struct traced_disk *disk)
{
	struct disk_usage *usage = &state_of(presence, disk)->usage;
	const char *why = find_user(presence, usage, disk->info.diskseq);

	tracer_refresh(presence->tracing->tracer);
	struct monitor_status status = monitor_status(tracing_monitor(presence->tracing, disk));
	if (!why && had_io_in_flight(&status))
		why = "in flight";
	vanished_add(&presence->vanished, &disk->info, usage, why, clock_now_ns());
}

bool presence_review(struct presence *presence)
{
	struct vanished_list *list = &presence->vanished;
	int64_t now_ns = clock_now_ns();

	if (now_ns < presence->review_at_ns)
		return false;
	presence->review_at_ns = now_ns + REVIEW_NS;
	for (size_t i = 0; i < list->count; i++) {
		struct disk_usage usage = list->disks[i]->usage;

		if (find_user(presence, &usage, list->disks[i]->diskseq))
			list->disks[i]->in_use_ns = now_ns;
	}
	return vanished_expire(list, now_ns);
}

void presence_link_board(struct presence *presence)
{
	const struct vanished_list *list = &presence->vanished;
	struct board_entry entries[VANISHED_MOST];
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct disk_usage *usage = &list->disks[i]->usage;

		if (!has_passed_on(usage->name, list->disks[i]->diskseq))
			entries[count++] = (struct board_entry){usage->name, BOARD_VANISHED, usage};
	}
	tracing_link_board(presence->tracing, entries, count);
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	struct presence *presence = context;
	struct disk_usage *usage = &state_of(presence, disk)->usage;

	memcpy(usage->name, disk->info.name, sizeof(usage->name));
	usage_note_numbers(usage);
	return 0;
}

json_object *presence_mounts(struct presence *presence, const struct traced_disk *disk)
{
	pthread_mutex_lock(&presence->lock);
	json_object *mounts = mount_points_json(&state_of(presence, disk)->shown);
	pthread_mutex_unlock(&presence->lock);
	return mounts;
}

bool presence_has_mount(struct presence *presence, const struct traced_disk *disk,
			const char *point, bool serving)
{
	const struct mount_points *mounts = &state_of(presence, disk)->shown;
	bool found = false;

	pthread_mutex_lock(&presence->lock);
	for (size_t i = 0; i < mounts->count; i++)
		found |= (mounts->serving[i] || !serving) && strcmp(mounts->points[i], point) == 0;
	pthread_mutex_unlock(&presence->lock);
	return found;
}

void presence_set_osds(struct presence *presence, const struct traced_disk *disk,
		       const struct disk_osds *osds)
{
	pthread_mutex_lock(&presence->lock);
	state_of(presence, disk)->osds = *osds;
	pthread_mutex_unlock(&presence->lock);
}

json_object *presence_osds(struct presence *presence, const struct traced_disk *disk)
{
	const struct disk_osds *osds = &state_of(presence, disk)->osds;
	json_object *names = json_object_new_array();
	char name[16];

	pthread_mutex_lock(&presence->lock);
	for (size_t i = 0; i < osds->count; i++) {
		snprintf(name, sizeof(name), "osd.%u", osds->ids[i]);
		json_object_array_add(names, json_object_new_string(name));
	}
	pthread_mutex_unlock(&presence->lock);
	return names;
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	json_object_object_add(object, "mounts", presence_mounts(context, disk));
	json_object_object_add(object, "osds", presence_osds(context, disk));
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	json_object_object_add(object, "vanished",
			       vanished_json(&((struct presence *)context)->vanished));
}

void presence_init(struct presence *presence, struct disk_table *table, struct tracing *tracing,
		   struct events *events)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_presence),
		.attach = attach,
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	*presence = (struct presence){.tracing = tracing, .lock = PTHREAD_MUTEX_INITIALIZER};
	vanished_init(&presence->vanished, events);
	disk_table_add_stage(table, &presence->stage, &ops, presence);
}

void presence_free(struct presence *presence)
{
	vanished_free(&presence->vanished);
}
