/* Reading the board and the counters: no lock, no system call, and no write to shared memory. */
#include "client/lookup.h"

#include <time.h>

/* While I/O flows, the agent looks at least this often. Without counters, no more is assumed. */
#define UNSEEN_NS 3000000

/* An estimate stands unchecked for this many times itself, for each read that it rests on. */
#define TRIAL_AFTER 16
#define LATEST_TRIAL_NS 5e9F
#define LATEST_LASTING_TRIAL_NS 1e9F

static const struct lookup nothing = {.age_ns = -1};
static const struct lookup vanished = {
	BLKCAST_SLOW,
	.unresponsive = true,
	.has_estimate = true,
	.expected_ns = BOARD_UNRESPONSIVE_NS,
	.usual_ns = ESTIMATE_UNKNOWN_NS,
	.slow_ns = ESTIMATE_UNKNOWN_NS,
};

int64_t blkcast_lookup_clock_ns(const struct blkcast *client)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec -
	       (client ? client->clock_offset_ns : 0);
}

static int64_t larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

/* Both ways, since the agent may have written after the clock was read, or before a reboot. */
static bool is_stale(int64_t time_ns, int64_t now_ns)
{
	return time_ns < now_ns - BOARD_STALE_NS || time_ns > now_ns + BOARD_STALE_NS;
}

/* Only reads can show that a lastingly slow disk has recovered, so its trials come sooner. */
static void plan_trial(struct lookup *result, const struct board_report *report,
		       const struct disk_now *disk)
{
	float pause_ns = disk->pause_ns[0], after_ns = TRIAL_AFTER * result->expected_ns;

	if (report->unresponsive || pause_ns <= 0)
		return;
	result->unread =
		disk->oldest_age_ns <= result->slow_ns &&
		(pause_ns > LATEST_TRIAL_NS || pause_ns > (float)report->reads_seen * after_ns);
	result->trial_due = result->unread ||
			    (report->lasting && disk->oldest_age_ns <= result->expected_ns / 2 &&
			     (pause_ns > LATEST_LASTING_TRIAL_NS || pause_ns > after_ns));
}

static void estimate(struct lookup *result, const struct board_report *report,
		     const struct head *head, const struct disk_counters *counters,
		     const struct lookup_query *asked)
{
	const struct snapshot *snapshot = &report->snapshot;
	size_t usual_class = report->read_class % SIZE_CLASSES;
	size_t bytes = asked->bytes ? asked->bytes : (size_t)4096 << usual_class;
	struct estimate_query query = {
		counters ? asked->now_ns : larger(snapshot->time_ns, asked->now_ns - UNSEEN_NS),
		(float)bytes, estimate_usual_ns(snapshot->usual_ns, bytes),
		.enough_ns = asked->enough_ns};
	struct disk_now disk;

	blkcast_estimate_disk(&disk, snapshot, counters, query.now_ns);
	result->usual_ns = query.usual_ns;
	result->slow_ns = report->slow_ns * query.usual_ns / snapshot->usual_ns[usual_class];
	result->expected_ns = board_expected_ns(
		report, query.usual_ns, result->slow_ns,
		report->has_snapshot ? blkcast_estimate_ns(head, snapshot, &disk, &query) : 0);
	result->has_estimate = result->expected_ns > 0 && result->expected_ns < 0x1p62F;
	result->pending = disk.pending[0] + disk.pending[1];
	result->never_read = report->reads_seen == 0;
	result->has_counters = counters;
	plan_trial(result, report, &disk);
	/* The counters show a stall before the agent has looked. */
	if (result->state == BLKCAST_FAST &&
	    estimate_share(result->expected_ns, result->slow_ns) == 0)
		result->state = BLKCAST_SLOW;
}

/* Returns false if the agent wrote over what was being read. */
static bool read_slot(struct lookup *result, const struct blkcast *client, uint32_t index,
		      const struct lookup_query *query)
{
	const struct board_slot *slot = &client->board->slots[index];
	uint64_t number = atomic_load_explicit(&slot->published, memory_order_acquire);
	uint64_t head_id = atomic_load_explicit(&slot->head_id, memory_order_acquire);
	uint64_t counters_id = atomic_load_explicit(&client->counters_id, memory_order_acquire);
	const struct board_report *report = &slot->reports[number % 2];
	int64_t time_ns = report->time_ns;
	uint8_t state = report->state;

	*result = nothing;
	if (state <= BLKCAST_SLOW && !is_stale(time_ns, query->now_ns)) {
		*result =
			(struct lookup){state, report->lasting, larger(query->now_ns - time_ns, 0),
					report->threshold_ns, report->unresponsive};
		if (board_is_avoided(report) ||
		    (report->has_snapshot && !is_stale(report->snapshot.time_ns, query->now_ns)))
			estimate(result, report,
				 head_id && head_id == report->head_id ? &slot->head : NULL,
				 counters_id && counters_id == report->counters_id
					 ? &client->counters[index]
					 : NULL,
				 query);
	}
	/* With the writer's fence: if any newer byte was read above, its number is seen below. */
	atomic_thread_fence(memory_order_acquire);
	return atomic_load_explicit(&slot->begun, memory_order_relaxed) - number < 2 &&
	       atomic_load_explicit(&slot->head_id, memory_order_relaxed) == head_id &&
	       atomic_load_explicit(&client->counters_id, memory_order_relaxed) == counters_id;
}

static void read_part(struct lookup *result, const struct blkcast *client, uint32_t index,
		      const struct lookup_query *query)
{
	for (int attempt = 0; attempt < 2 && index < BOARD_SLOTS; attempt++)
		if (read_slot(result, client, index, query))
			return;
	*result = index == BOARD_VANISHED ? vanished : nothing;
}

/* A member that gets no reads, such as a write-mostly mirror, says nothing of an array's reads. */
static int relevance(const struct lookup *member)
{
	return !member->has_estimate ? 0 : member->unread ? 1 : 2;
}

/* A disk with no estimate cannot make the whole look quick, but a slow one still makes it slow. */
static struct lookup worse(struct lookup a, struct lookup b)
{
	bool a_rules = relevance(&a) != relevance(&b) ? relevance(&a) > relevance(&b)
						      : a.expected_ns > b.expected_ns;
	struct lookup result = a_rules ? a : b;

	if (!a.has_estimate || !b.has_estimate)
		result.has_estimate = result.has_estimate && result.expected_ns > result.slow_ns;
	result.state = a.state == BLKCAST_SLOW || b.state == BLKCAST_FAST ? a.state : b.state;
	result.lasting = a.lasting || b.lasting;
	result.unresponsive = a.unresponsive || b.unresponsive;
	result.age_ns = larger(a.age_ns, b.age_ns);
	result.threshold_ns = larger(a.threshold_ns, b.threshold_ns);
	return result;
}

static bool read_storage(struct lookup *result, const struct blkcast *client,
			 struct blkcast_disk disk, const struct lookup_query *query)
{
	const struct board *board = client->board;
	uint64_t generation = atomic_load_explicit(&board->generation, memory_order_acquire);
	if (atomic_load_explicit(&board->format, memory_order_relaxed) != BOARD_FORMAT ||
	    generation % 2 ||
	    is_stale(atomic_load_explicit(&board->heartbeat_ns, memory_order_relaxed),
		     query->now_ns))
		return false;

	uint32_t device = board_device(disk.device), first = board_first_link(device);
	struct lookup part;
	bool found = false;
	for (uint32_t i = 0; i < BOARD_LINKS; i++) {
		uint64_t link = atomic_load_explicit(&board->links[(first + i) % BOARD_LINKS],
						     memory_order_acquire);

		if (!link)
			break;
		if (link >> 32 != device)
			continue;
		read_part(found ? &part : result, client, (uint32_t)link, query);
		if (found)
			*result = worse(*result, part);
		found = true;
	}
	return found &&
	       atomic_load_explicit(&board->generation, memory_order_relaxed) == generation;
}

void blkcast_lookup(struct lookup *result, const struct blkcast *client, struct blkcast_disk disk,
		    const struct lookup_query *query)
{
	if (!client || !read_storage(result, client, disk, query))
		*result = nothing;
}
