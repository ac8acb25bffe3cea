#include "agent/stall/stalls.h"

#include <stdlib.h>

#include "agent/stall/stall_json.h"
#include "base/clock.h"
#include "base/log.h"
#include "model/stall/finder.h"

#define REFRESH_NS NS_PER_S
/* An open stall is written to disk ever less often, as that disk may be the one that stalls. */
#define SAVE_GAP_SHARE 4
#define SHORTEST_SAVE_GAP_NS (2 * NS_PER_S)
#define LONGEST_SAVE_GAP_NS (60 * NS_PER_S)

#define SECONDS_AFTER 2
#define MOST_GROWING_IOS (4 * (size_t)EXCERPT_MOST_IOS)

#define SERIOUS_WORST_NS NS_PER_S
#define SERIOUS_LOST_NS (30 * NS_PER_S)

/* A stall that is in the logbook, and has not ended. */
struct open_stall {
	struct stall stall;
	struct stall_setting setting; /* as it was at the start */
	int64_t order, refresh_at_ns, save_at_ns;
};

struct disk_stalls {
	struct stall_finder *finder;
	struct open_stall *open;
	bool is_over; /* the disk has gone, or the agent is stopping */
	int64_t now_ns;
	struct io oldest; /* see struct slice */

	struct recent_ios recent;
	struct excerpt *excerpt;
	unsigned seconds_after;

	uint64_t counts[STALL_CAUSES];
	int64_t lost_ns;
};

static struct disk_stalls *state_of(const struct stalls *stalls, const struct traced_disk *disk)
{
	return stage_state(&stalls->stage, disk);
}

static void hand_over_excerpt(struct stalls *stalls, struct disk_stalls *state)
{
	if (!state->excerpt)
		return;
	stalls->excerpt_ios -= excerpt_count(state->excerpt);
	if (excerpt_count(state->excerpt))
		keeper_offer(&stalls->keeper, state->excerpt);
	else
		excerpt_free(state->excerpt);
	state->excerpt = NULL;
}

static void grow_excerpt(struct stalls *stalls, struct disk_stalls *state, const struct io *ios,
			 size_t count)
{
	size_t before = excerpt_count(state->excerpt);
	bool has_room = excerpt_add(state->excerpt, ios, count);

	stalls->excerpt_ios += excerpt_count(state->excerpt) - before;
	if (!has_room || stalls->excerpt_ios > MOST_GROWING_IOS)
		hand_over_excerpt(stalls, state);
}

/* The wall clock is read once, so that a step of it changes neither the start nor the length. */
static void begin_stall(struct stalls *stalls, struct traced_disk *disk, const struct stall *stall)
{
	struct disk_stalls *state = state_of(stalls, disk);
	struct open_stall *open = malloc(sizeof(*open));

	if (!open)
		return;
	*open = (struct open_stall){*stall,
				    {disk->info.name, disk->info.id.text,
				     presence_mounts(stalls->services.presence, disk),
				     clock_ns(CLOCK_REALTIME) - clock_now_ns(),
				     presence_osds(stalls->services.presence, disk)},
				    .save_at_ns = state->now_ns + SHORTEST_SAVE_GAP_NS};
	json_object *json = stall_json(stall, &open->setting);
	open->order = logbook_add(&stalls->logbook, RECORD_STALL, json_object_to_json_string(json));
	state->open = open;

	hand_over_excerpt(stalls, state);
	state->excerpt =
		excerpt_new(record_trace_name(json), &state->recent,
			    tracing_owners(stalls->services.tracing), open->setting.wall_offset_ns);
	stalls->excerpt_ios += state->excerpt ? excerpt_count(state->excerpt) : 0;
	state->seconds_after = 0;
	json_object_put(json);
}

static void update_record(struct stalls *stalls, const struct open_stall *open,
			  const char *cut_short, bool save)
{
	json_object *json = stall_json(&open->stall, &open->setting);

	if (cut_short)
		stall_json_cut_short(json, cut_short);
	logbook_update(&stalls->logbook, open->order, json_object_to_json_string(json), save);
	json_object_put(json);
}

static void refresh_stall(struct stalls *stalls, struct open_stall *open, int64_t now_ns)
{
	int64_t gap_ns = (now_ns - open->stall.start_ns) / SAVE_GAP_SHARE;
	bool save = now_ns >= open->save_at_ns;

	update_record(stalls, open, NULL, save);
	open->refresh_at_ns = now_ns + REFRESH_NS;
	if (save)
		open->save_at_ns = now_ns + (gap_ns < SHORTEST_SAVE_GAP_NS  ? SHORTEST_SAVE_GAP_NS
					     : gap_ns > LONGEST_SAVE_GAP_NS ? LONGEST_SAVE_GAP_NS
									    : gap_ns);
}

static void end_stall(struct stalls *stalls, struct disk_stalls *state, const char *cut_short)
{
	struct open_stall *open = state->open;
	struct stall *stall = &open->stall;

	stall->open = false;
	update_record(stalls, open, cut_short, true);
	state->counts[stall->cause]++;
	state->lost_ns += stall->lost_ns;
	if (stall->worst_ns >= SERIOUS_WORST_NS || stall->lost_ns >= SERIOUS_LOST_NS ||
	    stall->failed)
		log_line("%s: stalled for %s%s%s; worst I/O %s; delayed %s; %s", open->setting.name,
			 format_duration(stall->end_ns - stall->start_ns).text,
			 cut_short ? ", and then " : "", cut_short ? cut_short : "",
			 format_duration(stall->worst_ns).text, stall_delayed(stall).text,
			 stall_explanation(stall).text);
	json_object_put(open->setting.mounts);
	json_object_put(open->setting.osds);
	free(open);
	state->open = NULL;
}

static void note_stall(struct stalls *stalls, struct traced_disk *disk, const struct stall *stall)
{
	struct disk_stalls *state = state_of(stalls, disk);

	if (!state->open)
		begin_stall(stalls, disk, stall);
	if (!state->open)
		return;
	state->open->stall = *stall;
	if (stall->open)
		refresh_stall(stalls, state->open, state->now_ns);
	else
		end_stall(stalls, state, NULL);
}

static void take_slice(void *context, struct traced_disk *disk, const struct slice *slice)
{
	struct stalls *stalls = context;
	struct disk_stalls *state = state_of(stalls, disk);
	struct stall stall;

	pthread_mutex_lock(&stalls->lock);
	if (!state->is_over) {
		state->now_ns = slice->end_ns;
		state->oldest = slice->oldest;
		if (stall_finder_take(state->finder, slice, &stall))
			note_stall(stalls, disk, &stall);
		if ((!state->open || state->now_ns >= state->open->refresh_at_ns) &&
		    stall_finder_peek(state->finder, &stall))
			note_stall(stalls, disk, &stall);
	}
	pthread_mutex_unlock(&stalls->lock);
}

static void take_ios(void *context, struct traced_disk *disk, const struct io *ios, size_t count)
{
	struct stalls *stalls = context;
	struct disk_stalls *state = state_of(stalls, disk);

	pthread_mutex_lock(&stalls->lock);
	recent_ios_add(&state->recent, ios, count);
	if (state->excerpt)
		grow_excerpt(stalls, state, ios, count);
	if (state->excerpt && !state->open && ++state->seconds_after == SECONDS_AFTER)
		hand_over_excerpt(stalls, state);
	pthread_mutex_unlock(&stalls->lock);
}

static void give_up(struct stalls *stalls, struct traced_disk *disk, const char *why)
{
	struct disk_stalls *state = state_of(stalls, disk);
	struct stall stall;

	pthread_mutex_lock(&stalls->lock);
	if (!state->is_over && stall_finder_finish(state->finder, &stall))
		note_stall(stalls, disk, &stall);
	state->is_over = true;
	/* The I/O that never ended has no row yet, and may be all that there is to see. */
	if (state->excerpt && state->open && state->oldest.latency_ns) {
		state->oldest.outcome = IO_UNFINISHED;
		grow_excerpt(stalls, state, &state->oldest, 1);
	}
	if (state->open)
		end_stall(stalls, state, why);
	hand_over_excerpt(stalls, state);
	pthread_mutex_unlock(&stalls->lock);
}

static void copy_events(struct stalls *stalls)
{
	for (char *line; (line = events_next(stalls->services.events, &stalls->event_cursor));
	     free(line))
		logbook_add(&stalls->logbook, RECORD_EVENT, line);
}

static void tick(void *context, const struct disk_view *view, uint64_t ticks)
{
	struct stalls *stalls = context;

	copy_events(stalls);
	if (logbook_is_unsaved(&stalls->logbook))
		worker_wake(&stalls->keeper.worker);
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	struct stalls *stalls = context;
	struct disk_stalls *state = state_of(stalls, disk);

	state->finder =
		stall_finder_new(tracing_owners(stalls->services.tracing), stalls->limit_ns);
	return state->finder ? 0 : fail_no_memory(err);
}

static void detach(void *context, struct traced_disk *disk)
{
	give_up(context, disk, "the disk has gone");
}

static void release(void *context)
{
	struct disk_stalls *state = context;

	stall_finder_free(state->finder);
	recent_ios_free(&state->recent);
}

static bool is_loading(void *context, struct traced_disk *disk)
{
	return !logbook_is_loaded(&((struct stalls *)context)->logbook);
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	struct stalls *stalls = context;
	const struct disk_stalls *state = state_of(stalls, disk);
	json_object *totals = json_object_new_object(), *counts = json_object_new_object();

	pthread_mutex_lock(&stalls->lock);
	json_put_flag(object, "stalled", state->open);
	for (size_t cause = 0; cause < COUNT_OF(state->counts); cause++)
		json_put_count(counts, stall_cause_name(cause), state->counts[cause]);
	json_object_object_add(totals, "by_cause", counts);
	json_put_count(totals, "lost_ns", (uint64_t)state->lost_ns);
	pthread_mutex_unlock(&stalls->lock);
	json_object_object_add(object, "stalls", totals);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	logbook_describe(&((struct stalls *)context)->logbook, object);
}

void stalls_init(struct stalls *stalls, struct disk_table *table, struct stall_services services,
		 uint64_t space_bytes, int64_t limit_ns)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_stalls),
		.attach = attach,
		.detach = detach,
		.release = release,
		.tick = tick,
		.take_ios = take_ios,
		.take_slice = take_slice,
		.is_loading = is_loading,
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	*stalls = (struct stalls){
		.services = services, .limit_ns = limit_ns, .lock = PTHREAD_MUTEX_INITIALIZER};
	logbook_init(&stalls->logbook, services.dir->name, space_bytes);
	keeper_init(&stalls->keeper, &stalls->logbook, services.dir, space_bytes);
	disk_table_add_stage(table, &stalls->stage, &ops, stalls);
}

void stalls_finish(struct stalls *stalls)
{
	struct disk_view view;

	if (!stalls->stage.table)
		return;
	disk_view_open(&view, stalls->stage.table);
	for (size_t i = 0; i < view.count; i++)
		give_up(stalls, view.disks[i], "the agent stopped");
	disk_view_close(&view);
	copy_events(stalls);
}

void stalls_free(struct stalls *stalls)
{
	keeper_free(&stalls->keeper);
	logbook_free(&stalls->logbook);
}
