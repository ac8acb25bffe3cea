#include "agent/slowness/slowness.h"

#include "base/clock.h"

void slowness_init(struct slowness *slowness, const struct disk *disk, struct events *events)
{
	*slowness = (struct slowness){PTHREAD_MUTEX_INITIALIZER, disk, events,
				      .before.verdict_ns = clock_now_ns()};
}

static struct slowness_state state_of(const struct lasting *lasting)
{
	return (struct slowness_state){lasting->slow, lasting->suspect,
				       isnormal(lasting->ratio) ? lasting->ratio : NAN};
}

static void announce_start(struct slowness *slowness)
{
	json_object *event = event_new("slow_start", slowness->disk->name, slowness->disk->id.text);

	slowness->since_ns = clock_now_ns();
	json_put_text(event, "basis", slowness->lasting.basis);
	json_put_figure(event, "ratio", state_of(&slowness->lasting).ratio);
	events_add(slowness->events, event);
}

static void announce_end(const struct slowness *slowness, const char *reason)
{
	json_object *event = event_new("slow_end", slowness->disk->name, slowness->disk->id.text);

	json_put_text(event, "reason", reason);
	json_put_figure(event, "duration_s",
			slowness->since_ns
				? (double)(clock_now_ns() - slowness->since_ns) / NS_PER_S
				: NAN);
	events_add(slowness->events, event);
}

static struct lasting_tick tick_between(const struct monitor_status *before,
					const struct monitor_status *now)
{
	return (struct lasting_tick){
		.seconds = (double)(now->verdict_ns - before->verdict_ns) / NS_PER_S,
		.done = {(double)(now->completed - before->completed),
			 (double)(now->bytes[IO_READ] - before->bytes[IO_READ]),
			 (double)(now->bytes[IO_WRITE] - before->bytes[IO_WRITE])},
		.discards = (double)(now->discards - before->discards),
		.discard_bytes = (double)(now->bytes[IO_DISCARD] - before->bytes[IO_DISCARD]),
		.oldest_pending_ns = now->oldest_pending_ns,
	};
}

struct slowness_state slowness_judge(struct slowness *slowness, const struct io *ios, size_t count,
				     const struct monitor_status *now)
{
	struct lasting *lasting = &slowness->lasting;

	pthread_mutex_lock(&slowness->lock);
	struct lasting_tick tick = tick_between(&slowness->before, now);
	tick.seeks = slowness->disk->seeks;
	tick.peers = slowness->has_peers ? &slowness->peers : NULL;
	/* With events lost, the load is not known, and neither is what to compare with. */
	if (!slowness->ended && tick.seconds > 0 &&
	    now->lost - slowness->before.lost <= count / 100) {
		for (size_t i = 0; i < count; i++)
			lasting_add_io(lasting, &ios[i]);
		bool changed = lasting_judge(lasting, &tick);
		if (changed && lasting->slow)
			announce_start(slowness);
		else if (changed)
			announce_end(slowness, "recovered");
	}
	slowness->before = *now;
	struct slowness_state state = state_of(lasting);
	pthread_mutex_unlock(&slowness->lock);
	return state;
}

struct slowness_state slowness_state(struct slowness *slowness)
{
	pthread_mutex_lock(&slowness->lock);
	struct slowness_state state = state_of(&slowness->lasting);
	pthread_mutex_unlock(&slowness->lock);
	return state;
}

void slowness_end(struct slowness *slowness, const char *reason)
{
	pthread_mutex_lock(&slowness->lock);
	if (slowness->lasting.slow)
		announce_end(slowness, reason);
	slowness->ended = true;
	slowness->lasting.slow = false;
	pthread_mutex_unlock(&slowness->lock);
}

void slowness_get_baseline(struct slowness *slowness, struct baseline *usual)
{
	pthread_mutex_lock(&slowness->lock);
	*usual = slowness->lasting.usual;
	pthread_mutex_unlock(&slowness->lock);
}

void slowness_resume(struct slowness *slowness, const struct baseline *usual, bool event_open)
{
	pthread_mutex_lock(&slowness->lock);
	if (event_open)
		announce_end(slowness, "the agent was restarted");
	slowness->lasting.usual = *usual;
	pthread_mutex_unlock(&slowness->lock);
}

void slowness_set_peers(struct slowness *slowness, const struct baseline *typical)
{
	pthread_mutex_lock(&slowness->lock);
	slowness->has_peers = typical;
	if (typical)
		slowness->peers = *typical;
	pthread_mutex_unlock(&slowness->lock);
}
