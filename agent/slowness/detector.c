#include "agent/slowness/detector.h"

#include "base/clock.h"

void detector_init(struct detector *detector, const struct disk *disk, struct events *events)
{
	*detector = (struct detector){PTHREAD_MUTEX_INITIALIZER, disk, events,
				      .before.verdict_ns = clock_now_ns()};
}

static struct slowness_state state_of(const struct lasting *lasting)
{
	enum condition condition = lasting->condition;

	return (struct slowness_state){
		.condition = condition,
		.slow = condition == CONDITION_SICK,
		.avoided = condition == CONDITION_SICK || condition == CONDITION_UNPROVEN,
		.suspect = lasting->suspect,
		.ratio = lasting->ratio > 0 ? lasting->ratio : NAN,
	};
}

static void announce_start(struct detector *detector)
{
	json_object *event = event_new("slow_start", detector->disk->name, detector->disk->id.text);

	detector->since_ns = clock_now_ns();
	json_put_text(event, "basis", detector->lasting.basis);
	json_put_figure(event, "ratio", state_of(&detector->lasting).ratio);
	events_add(detector->events, event);
}

static void announce_end(const struct detector *detector, const char *reason)
{
	json_object *event = event_new("slow_end", detector->disk->name, detector->disk->id.text);

	json_put_text(event, "reason", reason);
	json_put_figure(event, "duration_s",
			detector->since_ns
				? (double)(clock_now_ns() - detector->since_ns) / NS_PER_S
				: NAN);
	events_add(detector->events, event);
}

struct lasting_tick detector_tick(const struct monitor_status *before,
				  const struct monitor_status *now, const struct io *ios,
				  size_t count)
{
	return (struct lasting_tick){
		.now_ns = now->verdict_ns,
		.load = {.seconds = (double)(now->verdict_ns - before->verdict_ns) / NS_PER_S,
			 .done = {(double)(now->completed - before->completed),
				  (double)(now->bytes[IO_READ] - before->bytes[IO_READ]),
				  (double)(now->bytes[IO_WRITE] - before->bytes[IO_WRITE])},
			 .discards = (double)(now->discards - before->discards),
			 .discard_bytes =
				 (double)(now->bytes[IO_DISCARD] - before->bytes[IO_DISCARD])},
		.ios = ios,
		.count = count,
		.lost_events = now->lost - before->lost,
		.oldest_pending_ns = now->oldest_pending_ns,
		.oldest_flush_ns = now->oldest_flush_ns,
		.unresponsive_ns = now->unresponsive ? now->unresponsive_ns : 0,
		.time_scale = 1,
	};
}

struct slowness_state detector_update(struct detector *detector, const struct io *ios, size_t count,
				      const struct monitor_status *now, unsigned time_scale)
{
	struct lasting *lasting = &detector->lasting;

	pthread_mutex_lock(&detector->lock);
	struct lasting_tick tick = detector_tick(&detector->before, now, ios, count);
	bool was_slow = state_of(lasting).slow;
	tick.rotational = detector->disk->rotational;
	tick.peers = detector->has_peers ? &detector->peers : NULL;
	tick.time_scale = time_scale;
	if (!detector->ended)
		lasting_judge(lasting, &tick);
	detector->before = *now;
	struct slowness_state state = state_of(lasting);
	if (state.slow && !was_slow)
		announce_start(detector);
	else if (was_slow && !state.slow)
		announce_end(detector, state.avoided ? "unproven" : "recovered");
	pthread_mutex_unlock(&detector->lock);
	return state;
}

struct slowness_state detector_state(struct detector *detector)
{
	pthread_mutex_lock(&detector->lock);
	struct slowness_state state = state_of(&detector->lasting);
	pthread_mutex_unlock(&detector->lock);
	return state;
}

void detector_end(struct detector *detector, const char *reason)
{
	pthread_mutex_lock(&detector->lock);
	if (state_of(&detector->lasting).slow)
		announce_end(detector, reason);
	detector->ended = true;
	detector->lasting.condition = CONDITION_UNKNOWN;
	pthread_mutex_unlock(&detector->lock);
}

void detector_get_baseline(struct detector *detector, struct baseline *usual)
{
	pthread_mutex_lock(&detector->lock);
	*usual = detector->lasting.usual;
	pthread_mutex_unlock(&detector->lock);
}

void detector_resume(struct detector *detector, const struct baseline *usual, bool event_open)
{
	pthread_mutex_lock(&detector->lock);
	/* After a late load, that would seem to end an event of this run. */
	if (event_open && !detector->since_ns)
		announce_end(detector, "the agent was restarted");
	lasting_resume(&detector->lasting, usual);
	pthread_mutex_unlock(&detector->lock);
}

void detector_set_peers(struct detector *detector, const struct baseline *typical)
{
	pthread_mutex_lock(&detector->lock);
	detector->has_peers = typical;
	if (typical)
		detector->peers = *typical;
	pthread_mutex_unlock(&detector->lock);
}
