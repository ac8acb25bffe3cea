#include "agent/slowness/slowness.h"

#include <string.h>

#include "agent/slowness/baseline_store.h"

#define TICKS_A_COMPARISON 40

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
	return state;
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	struct slowness *slowness = context;

	detector_init(detector_of(slowness, disk), &disk->info, slowness->events);
	return 0;
}

static void added(void *context)
{
	worker_wake(&((struct slowness *)context)->worker);
}

static void detach(void *context, struct traced_disk *disk)
{
	detector_end(detector_of(context, disk), "the disk has gone");
}

void slowness_end_events(struct slowness *slowness)
{
	struct disk_view view;

	disk_view_open(&view, slowness->stage.table);
	for (size_t i = 0; i < view.count; i++)
		detector_end(detector_of(slowness, view.disks[i]), "the agent is stopping");
	disk_view_close(&view);
}

static void take_ios(void *context, struct traced_disk *disk, const struct io *ios, size_t count)
{
	const struct slowness *slowness = context;
	struct monitor *monitor = tracing_monitor(slowness->tracing, disk);
	struct monitor_status status = monitor_status(monitor);
	struct slowness_state state = detector_update(detector_of(slowness, disk), ios, count,
						      &status, slowness->worker.time_scale);

	monitor_set_lasting(monitor, state.avoided);
}

/* Peers are the other disks of the same model and size that are not slow themselves. */
static void find_peers(struct slowness *slowness, const struct disk_view *view,
		       const struct traced_disk *disk)
{
	const char *model = disk->info.model.text;
	const struct baseline *peers[BASELINE_MAX_PEERS];
	struct baseline typical;
	size_t count = 0;

	for (size_t i = 0; *model && i < view->count && count < BASELINE_MAX_PEERS; i++) {
		const struct traced_disk *other = view->disks[i];

		if (other == disk || strcmp(other->info.model.text, model) != 0 ||
		    slowness_of(slowness, other).avoided)
			continue;
		detector_get_baseline(detector_of(slowness, other), &slowness->peers[count]);
		peers[count] = &slowness->peers[count];
		count++;
	}
	if (count)
		baseline_of_peers(&typical, peers, count);
	detector_set_peers(detector_of(slowness, disk), count ? &typical : NULL);
}

static void tick(void *context, const struct disk_view *view, uint64_t ticks)
{
	for (size_t i = 0; i < view->count; i++)
		if ((ticks + i) % TICKS_A_COMPARISON == 0)
			find_peers(context, view, view->disks[i]);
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
	struct slowness_state state = slowness_of(context, disk);

	json_put_text(object, "condition", condition_name(state.condition));
	json_put_flag(object, "lasting_slow", state.slow);
	json_put_figure(object, "slowness", state.ratio);
}

static int64_t load_and_store(void *context)
{
	struct slowness *slowness = context;
	struct disk_view view;

	disk_view_open(&view, slowness->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		struct disk_slowness *state = stage_state(&slowness->stage, view.disks[i]);
		const struct monitor *monitor = tracing_monitor(slowness->tracing, view.disks[i]);

		if (state->loaded) {
			baseline_store_save(&state->store, slowness->state_dir, &state->detector,
					    monitor_status(monitor).completed,
					    slowness->worker.stopping);
		} else if (!slowness->worker.stopping) {
			baseline_store_load(&state->store, slowness->state_dir, &state->detector);
			state->loaded = true;
		}
	}
	disk_view_close(&view);
	return NS_PER_S;
}

static void store_all(void *context)
{
	load_and_store(context);
}

void slowness_init(struct slowness *slowness, struct disk_table *table,
		   const struct tracing *tracing, struct events *events,
		   const struct state_dir *state_dir)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_slowness),
		.attach = attach,
		.added = added,
		.detach = detach,
		.tick = tick,
		.take_ios = take_ios,
		.is_loading = is_loading,
		.describe_disk = describe_disk,
	};

	slowness->worker =
		(struct worker){"blkcast-store", 0, -1, load_and_store, slowness, store_all};
	slowness->tracing = tracing;
	slowness->events = events;
	slowness->state_dir = state_dir;
	disk_table_add_stage(table, &slowness->stage, &ops, slowness);
}
