#include "agent/slowness/slowness.h"

#include <stdlib.h>
#include <string.h>

#include "agent/slowness/baseline_store.h"
#include "base/clock.h"

#define TICKS_A_COMPARISON 40
#define MOST_PEERS 32

struct disk_slowness {
	struct detector detector;
	struct baseline_store store; /* the worker's */
	atomic_bool loaded;
};

static struct detector *detector_of(const struct slowness *slowness, const struct traced_disk *disk)
{
	struct disk_slowness *state = stage_state(&slowness->stage, disk);

	return &state->detector;
}

struct slowness_state slowness_of(const struct slowness *slowness, const struct traced_disk *disk)
{
	struct disk_slowness *own = stage_state(&slowness->stage, disk);
	bool loading = !own->loaded;
	struct slowness_state state = detector_state(&own->detector);

	state.loading = loading;
	state.paused = pauses_find(slowness->pauses, disk->info.id.text, NULL);
	return state;
}

unsigned slowness_weight(struct slowness_state state)
{
	if (state.slow)
		return (unsigned)fmax(round(FULL_WEIGHT / state.verdict.ratio), LEAST_WEIGHT);
	return state.loading && !state.was_slow ? NO_WEIGHT : FULL_WEIGHT;
}

void slowness_accept(struct slowness *slowness, const struct traced_disk *disk, bool keep_peers)
{
	detector_accept(detector_of(slowness, disk), keep_peers);
}

static void announce(void *context, json_object *event)
{
	events_add(context, event);
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	struct slowness *slowness = context;

	detector_init(detector_of(slowness, disk), &disk->info, announce, slowness->events);
	return 0;
}

static void added(void *context)
{
	worker_wake(&((struct slowness *)context)->worker);
}

/* Sickness outlasts the agent, so stopping ends nothing. */
static void detach(void *context, struct traced_disk *disk)
{
	const struct slowness *slowness = context;

	if (!slowness->worker.stopping)
		detector_end(detector_of(slowness, disk));
}

static void release(void *state)
{
	detector_free(&((struct disk_slowness *)state)->detector);
}

static void take_slice(void *context, struct traced_disk *disk, const struct slice *slice)
{
	struct slowness *slowness = context;
	struct detector *detector = detector_of(slowness, disk);
	struct monitor *monitor = tracing_monitor(slowness->tracing, disk);
	struct detector_moment now = {
		.wall_ns = clock_ns(CLOCK_REALTIME),
		.time_scale = slowness->worker.time_scale,
		.paused = pauses_find(slowness->pauses, disk->info.id.text, NULL)};
	struct prices prices;

	if (detector_take(detector, slice, now, &prices))
		worker_wake(&slowness->worker);
	monitor_set_prices(monitor, &prices);
	monitor_set_lasting(monitor, detector_state(detector).avoided);
}

static bool may_be_peer(const struct slowness *slowness, const struct traced_disk *disk)
{
	struct slowness_state state = detector_state(detector_of(slowness, disk));

	return !state.avoided && !state.accepted;
}

struct peer_speed {
	struct detector *detector;
	double log_slower;
};

static int by_speed(const void *left, const void *right)
{
	const struct peer_speed *a = left, *b = right;

	return (a->log_slower > b->log_slower) - (a->log_slower < b->log_slower);
}

/* The median of the other disks of the same model and size that are not slow themselves. */
static void find_peer(struct slowness *slowness, const struct disk_view *view,
		      const struct traced_disk *disk)
{
	const char *model = disk->info.model.text;
	struct detector *detector = detector_of(slowness, disk);
	struct peer_speed peers[MOST_PEERS];
	size_t count = 0;

	if (!*model)
		return;
	detector_get_cost(detector, &slowness->scratch);
	for (size_t i = 0; i < view->count && count < MOST_PEERS; i++) {
		const struct traced_disk *other = view->disks[i];

		if (other == disk || strcmp(other->info.model.text, model) != 0 ||
		    !may_be_peer(slowness, other))
			continue;
		peers[count].detector = detector_of(slowness, other);
		peers[count].log_slower =
			detector_log_slower(peers[count].detector, &slowness->scratch);
		if (!isnan(peers[count].log_slower))
			count++;
	}
	qsort(peers, count, sizeof(*peers), by_speed);
	if (count)
		detector_get_cost(peers[count / 2].detector, &slowness->scratch);
	detector_set_peer(detector, count ? &slowness->scratch : NULL);
}

static void tick(void *context, const struct disk_view *view, uint64_t ticks)
{
	pauses_expire(((struct slowness *)context)->pauses);
	for (size_t i = 0; i < view->count; i++)
		if ((ticks + i) % TICKS_A_COMPARISON == 0)
			find_peer(context, view, view->disks[i]);
}

static bool is_loading(void *context, struct traced_disk *disk)
{
	const struct slowness *slowness = context;
	const struct disk_slowness *state = stage_state(&slowness->stage, disk);

	return !state->loaded;
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	const struct slowness *slowness = context;
	struct slowness_state state = slowness_of(slowness, disk);
	unsigned weight = slowness_weight(state);
	struct pause pause;
	bool paused = pauses_find(slowness->pauses, disk->info.id.text, &pause);

	json_put_text(object, "condition", condition_name(state.verdict.condition));
	json_put_flag(object, "lasting_slow", state.slow);
	verdict_put_json(object, "slowness", state.verdict);
	json_object_object_add(object, "weight",
			       weight == NO_WEIGHT ? NULL : json_object_new_uint64(weight));
	json_put_flag(object, "accepted", state.accepted);
	json_put_flag(object, "paused", paused);
	json_object_object_add(object, "pause", paused ? pause_json(&pause) : NULL);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	json_object_object_add(object, "pauses", pauses_json(((struct slowness *)context)->pauses));
}

static void load(struct slowness *slowness, const struct traced_disk *disk)
{
	struct disk_slowness *state = stage_state(&slowness->stage, disk);

	if (baseline_store_load(&state->store, slowness->state_dir, &state->detector))
		response_inherit_event(slowness->response, disk);
	monitor_set_lasting(tracing_monitor(slowness->tracing, disk),
			    detector_state(&state->detector).avoided);
	state->loaded = true;
}

static int store(struct slowness *slowness, const struct traced_disk *disk, struct error *err)
{
	struct disk_slowness *state = stage_state(&slowness->stage, disk);
	struct baseline_news news = {
		monitor_status(tracing_monitor(slowness->tracing, disk)).completed,
		response_event_is_open(slowness->response, disk), slowness->worker.stopping};

	return baseline_store_save(&state->store, slowness->state_dir, &state->detector, news, err);
}

uint64_t slowness_store_soon(struct slowness *slowness)
{
	uint64_t ticket = ++slowness->tickets;

	worker_wake(&slowness->worker);
	return ticket;
}

bool slowness_has_stored(struct slowness *slowness, uint64_t ticket, struct error *problem)
{
	pthread_mutex_lock(&slowness->lock);
	bool stored = slowness->stored_ticket >= ticket;
	*problem = slowness->problem;
	pthread_mutex_unlock(&slowness->lock);
	return stored;
}

/* The pauses come first, so that no disk counts as loaded before they are known. */
static int64_t load_and_store(void *context)
{
	struct slowness *slowness = context;
	uint64_t ticket = slowness->tickets;
	struct error problem = {""};
	struct disk_view view;

	pause_store_sync(&slowness->pause_store, slowness->state_dir, slowness->pauses, &problem);
	disk_view_open(&view, slowness->stage.table);
	for (size_t i = 0; i < view.count && !slowness->worker.stopping; i++)
		if (is_loading(slowness, view.disks[i]))
			load(slowness, view.disks[i]);
	for (size_t i = 0; i < view.count; i++)
		if (!is_loading(slowness, view.disks[i]))
			store(slowness, view.disks[i], &problem);
	disk_view_close(&view);
	pthread_mutex_lock(&slowness->lock);
	if (ticket > slowness->stored_ticket)
		slowness->problem = problem;
	slowness->stored_ticket = ticket;
	pthread_mutex_unlock(&slowness->lock);
	return NS_PER_S;
}

static void store_all(void *context)
{
	load_and_store(context);
}

void slowness_init(struct slowness *slowness, struct disk_table *table,
		   const struct response_stage *response, struct pauses *pauses,
		   const struct state_dir *state_dir)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_slowness),
		.attach = attach,
		.added = added,
		.detach = detach,
		.release = release,
		.tick = tick,
		.take_slice = take_slice,
		.is_loading = is_loading,
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	slowness->worker =
		(struct worker){"blkcast-store", 0, -1, load_and_store, slowness, store_all};
	slowness->tracing = response->tracing;
	slowness->events = response->events;
	slowness->response = response;
	slowness->pauses = pauses;
	pthread_mutex_init(&slowness->lock, NULL);
	slowness->state_dir = state_dir;
	disk_table_add_stage(table, &slowness->stage, &ops, slowness);
}
