#include "agent/peers/peers.h"

#include <stdlib.h>
#include <string.h>

#include "agent/peers/sampler.h"
#include "base/log.h"
#include "model/peers/record_file.h"

/* A crash loses at most this much evidence. A change of verdict is stored at once. */
#define SAVE_PERIOD_S (6 * PEERS_STEP_S)

struct disk_peers {
	struct sampler sampler; /* the main thread's */

	/* Under the stage's lock. */
	struct peer peer;
	bool announced; /* its last event says that it is slow */
	bool resumed;	/* it is slow by its stored record */
	bool accepted;	/* the operator has taken it out of the comparison */
	bool gone;

	/* The worker's. */
	atomic_bool loaded;
	int64_t saved_s; /* the last comparison that the file holds */
	bool saved_slow;
};

static struct disk_peers *state_of(const struct peers_stage *peers, const struct traced_disk *disk)
{
	return stage_state(&peers->stage, disk);
}

static bool may_have_peers(const struct traced_disk *disk)
{
	return disk->info.model.text[0];
}

static void added(void *context)
{
	worker_wake(&((struct peers_stage *)context)->worker);
}

/* Under the lock. Raises an event if the verdict is not the one last announced. */
static void announce(struct peers_stage *peers, const struct traced_disk *disk)
{
	struct disk_peers *state = state_of(peers, disk);
	bool slow = state->peer.record.slow && !state->gone;

	if (slow == state->announced)
		return;
	json_object *event = event_new(slow ? "slower_than_peers_start" : "slower_than_peers_end",
				       disk->info.name, disk->info.id.text);
	json_put_figure(event, "ratio", peer_ratio(&state->peer, peers->now_s));
	if (slow)
		json_put_flag(event, "resumed", state->resumed);
	else
		json_put_text(event, "reason",
			      state->gone	? "the disk has gone"
			      : state->accepted ? "accepted"
						: "recovered");
	events_add(peers->events, event);
	state->announced = slow;
	state->resumed = false;
	worker_wake(&peers->worker);
}

/* The verdict outlasts the agent, so stopping ends nothing. */
static void detach(void *context, struct traced_disk *disk)
{
	struct peers_stage *peers = context;

	if (peers->worker.stopping)
		return;
	pthread_mutex_lock(&peers->lock);
	state_of(peers, disk)->gone = true;
	announce(peers, disk);
	pthread_mutex_unlock(&peers->lock);
}

static void take_slice(void *context, struct traced_disk *disk, const struct slice *slice)
{
	const struct peers_stage *peers = context;

	if (may_have_peers(disk) && slowness_of(peers->slowness, disk).judging)
		sampler_add(&state_of(peers, disk)->sampler, slice);
}

static void take_sample(struct peers_stage *peers, const struct traced_disk *disk)
{
	struct disk_peers *state = state_of(peers, disk);
	struct peer_sample sample = sampler_take(&state->sampler);

	if (!state->accepted)
		peer_add(&state->peer, peers->now_s, sample);
}

/* Under the lock. An accepted disk has no record, and a paused one is judged on nothing. */
static void obey_operator(struct peers_stage *peers, const struct traced_disk *disk)
{
	struct disk_peers *state = state_of(peers, disk);
	struct slowness_state slowness = slowness_of(peers->slowness, disk);

	state->accepted = slowness.accepted;
	if (slowness.accepted)
		state->peer = (struct peer){0};
	else if (slowness.paused)
		memset(state->peer.slots, 0, sizeof(state->peer.slots));
}

static int by_model(const void *left, const void *right)
{
	const struct traced_disk *const *a = left, *const *b = right;

	return strcmp((*a)->info.model.text, (*b)->info.model.text);
}

static void judge(struct peers_stage *peers, const struct disk_view *view, int64_t end_s)
{
	struct disk_view sorted = *view;
	struct peer *group[COUNT_OF(view->disks)];
	size_t count = 0;

	qsort(sorted.disks, sorted.count, sizeof(struct traced_disk *), by_model);
	for (size_t i = 0; i < sorted.count; i++) {
		if (!may_have_peers(sorted.disks[i]))
			continue;
		group[count++] = &state_of(peers, sorted.disks[i])->peer;
		if (i + 1 == sorted.count ||
		    by_model(&sorted.disks[i], &sorted.disks[i + 1]) != 0) {
			peers_judge(&PEERS_DEFAULTS, group, count, end_s);
			count = 0;
		}
	}
}

static void tick(void *context, const struct disk_view *view, uint64_t ticks)
{
	struct peers_stage *peers = context;
	int64_t now_ns = worker_now_ns(&peers->worker), before_s = peers->now_s;

	if (!peers->first_tick_ns)
		peers->first_tick_ns = now_ns;
	/* The start of the slot, so that each sample falls in one of its own. */
	int64_t now_s = (now_ns - peers->first_tick_ns) / NS_PER_S / PEERS_SLOT_S * PEERS_SLOT_S;

	pthread_mutex_lock(&peers->lock);
	peers->now_s = now_s;
	for (size_t i = 0; i < view->count; i++)
		if (may_have_peers(view->disks[i]))
			obey_operator(peers, view->disks[i]);
	if (now_s > peers_step_end(before_s))
		judge(peers, view, peers_step_end(before_s));
	for (size_t i = 0; now_s > before_s && i < view->count; i++)
		if (may_have_peers(view->disks[i]))
			take_sample(peers, view->disks[i]);
	for (size_t i = 0; i < view->count; i++)
		announce(peers, view->disks[i]);
	pthread_mutex_unlock(&peers->lock);
}

static bool is_loading(void *context, struct traced_disk *disk)
{
	return may_have_peers(disk) && !state_of(context, disk)->loaded;
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	struct peers_stage *peers = context;
	const struct peer *peer = &state_of(peers, disk)->peer;

	pthread_mutex_lock(&peers->lock);
	bool slow = peer->record.slow;
	double ratio = peer_ratio(peer, peers->now_s);
	pthread_mutex_unlock(&peers->lock);
	json_put_flag(object, "slower_than_peers", slow);
	json_put_figure(object, "peer_ratio", ratio);
}

static void load(struct peers_stage *peers, const struct traced_disk *disk, const char *file)
{
	struct disk_peers *state = state_of(peers, disk);
	struct peer_record stored;
	struct error err;

	if (!state_dir_has(peers->state_dir, file))
		return;
	if (peer_record_load(&stored, state_dir_path(peers->state_dir, file).text, &err) < 0) {
		state_dir_quarantine(peers->state_dir, file, disk->info.name, &err);
		return;
	}
	state->saved_slow = stored.slow;
	pthread_mutex_lock(&peers->lock);
	/* Judging goes on while the state directory stalls, and may have overtaken the file. */
	if (stored.steps > state->peer.record.steps) {
		state->peer.record = stored;
		state->peer.compared_s = state->saved_s = peers->now_s;
		state->resumed = stored.slow;
	}
	pthread_mutex_unlock(&peers->lock);
}

static void save(struct peers_stage *peers, const struct traced_disk *disk, const char *file)
{
	struct disk_peers *state = state_of(peers, disk);
	struct error err;

	pthread_mutex_lock(&peers->lock);
	struct peer_record record = state->peer.record;
	int64_t compared_s = state->peer.compared_s, now_s = peers->now_s;
	pthread_mutex_unlock(&peers->lock);
	bool due = peers->worker.stopping || now_s >= state->saved_s + SAVE_PERIOD_S;

	if (record.slow == state->saved_slow && !(due && compared_s > state->saved_s))
		return;
	if (peer_record_save(&record, state_dir_path(peers->state_dir, file).text, &err) < 0) {
		state_dir_fail(peers->state_dir, &err);
		log_line("%s: its record among its peers will not survive a restart: %s",
			 disk->info.name, err.text);
	}
	state->saved_s = compared_s;
	state->saved_slow = record.slow;
}

static int64_t load_and_store(void *context)
{
	struct peers_stage *peers = context;
	struct disk_view view;

	disk_view_open(&view, peers->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		const struct traced_disk *disk = view.disks[i];
		struct state_name file = state_name_for(disk->info.id.text, "peers");

		if (state_of(peers, disk)->loaded) {
			save(peers, disk, file.text);
		} else if (may_have_peers(disk) && !peers->worker.stopping) {
			load(peers, disk, file.text);
			state_of(peers, disk)->loaded = true;
		}
	}
	disk_view_close(&view);
	return PEERS_STEP_S * NS_PER_S;
}

static void store_all(void *context)
{
	load_and_store(context);
}

void peers_stage_init(struct peers_stage *peers, struct disk_table *table,
		      const struct slowness *slowness)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_peers),
		.added = added,
		.detach = detach,
		.tick = tick,
		.take_slice = take_slice,
		.is_loading = is_loading,
		.describe_disk = describe_disk,
	};

	*peers = (struct peers_stage){
		.worker = {"blkcast-peers", 0, -1, load_and_store, peers, store_all},
		.slowness = slowness,
		.events = slowness->events,
		.state_dir = slowness->state_dir,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	disk_table_add_stage(table, &peers->stage, &ops, peers);
}
