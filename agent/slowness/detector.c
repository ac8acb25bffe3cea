#include "agent/slowness/detector.h"

#include "base/clock.h"

void detector_init(struct detector *detector, const struct disk *disk, struct events *events)
{
	*detector = (struct detector){PTHREAD_MUTEX_INITIALIZER, disk, events,
				      .before.verdict_ns = clock_now_ns()};
}

static struct slowness_state state_of(const struct detector *detector)
{
	const struct lasting *lasting = &detector->lasting;
	enum condition condition = detector->ended ? CONDITION_UNKNOWN : lasting->condition;

	return (struct slowness_state){
		.condition = condition,
		.slow = condition == CONDITION_SICK,
		.avoided = condition == CONDITION_SICK || condition == CONDITION_UNPROVEN,
		.suspect = lasting->suspect,
		.accepted = detector->accepted,
		.was_slow = detector->since_ns,
		.ratio = lasting->ratio > 0 ? lasting->ratio : NAN,
		.judged_from_ns = detector->judged_from_ns,
	};
}

static void announce_start(const struct detector *detector, bool resumed)
{
	json_object *event = event_new("slow_start", detector->disk->name, detector->disk->id.text);

	json_put_text(event, "basis", detector->lasting.basis);
	json_put_figure(event, "ratio", state_of(detector).ratio);
	json_put_flag(event, "resumed", resumed);
	events_add(detector->events, event);
}

static void announce_end(const struct detector *detector, const char *reason)
{
	json_object *event = event_new("slow_end", detector->disk->name, detector->disk->id.text);
	int64_t duration_ns = clock_ns(CLOCK_REALTIME) - detector->since_ns;

	json_put_text(event, "reason", reason);
	json_put_figure(event, "duration_s",
			detector->since_ns && duration_ns >= 0 ? (double)duration_ns / NS_PER_S
							       : NAN);
	events_add(detector->events, event);
}

size_t slowness_count_paused(int64_t judged_from_ns, const struct io *ios, size_t count)
{
	size_t paused = 0;

	while (paused < count && ios[paused].issue_ns < judged_from_ns)
		paused++;
	return paused;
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

static void judge(struct detector *detector, const struct io *ios, size_t count,
		  const struct monitor_status *now, unsigned time_scale)
{
	size_t paused = slowness_count_paused(detector->judged_from_ns, ios, count);
	struct lasting_tick tick =
		detector_tick(&detector->before, now, paused ? ios + paused : ios, count - paused);

	tick.rotational = detector->disk->rotational;
	tick.peers = detector->has_peers && !detector->accepted ? &detector->peers : NULL;
	tick.time_scale = time_scale;
	lasting_judge(&detector->lasting, &tick);
}

bool detector_update(struct detector *detector, const struct io *ios, size_t count,
		     const struct monitor_status *now, unsigned time_scale, bool paused)
{
	pthread_mutex_lock(&detector->lock);
	bool was_slow = state_of(detector).slow;
	/* The second in which a pause ends still belongs to it. */
	if (paused || detector->judged_from_ns == INT64_MAX)
		detector->judged_from_ns = paused ? INT64_MAX : now->verdict_ns;
	else if (!detector->ended)
		judge(detector, ios, count, now, time_scale);
	detector->before = *now;
	struct slowness_state state = state_of(detector);
	if (state.slow && !was_slow) {
		detector->since_ns = clock_ns(CLOCK_REALTIME);
		announce_start(detector, false);
	} else if (was_slow && !state.slow) {
		announce_end(detector, state.avoided ? "unproven" : "recovered");
	}
	pthread_mutex_unlock(&detector->lock);
	return state.slow != was_slow;
}

struct slowness_state detector_state(struct detector *detector)
{
	pthread_mutex_lock(&detector->lock);
	struct slowness_state state = state_of(detector);
	pthread_mutex_unlock(&detector->lock);
	return state;
}

void detector_end(struct detector *detector)
{
	pthread_mutex_lock(&detector->lock);
	if (state_of(detector).slow)
		announce_end(detector, "the disk has gone");
	detector->ended = true;
	pthread_mutex_unlock(&detector->lock);
}

void detector_accept(struct detector *detector, bool keep_peers)
{
	json_object *event =
		event_new("speed_accepted", detector->disk->name, detector->disk->id.text);

	json_put_flag(event, "keep_peers", keep_peers);
	pthread_mutex_lock(&detector->lock);
	events_add(detector->events, event);
	if (state_of(detector).slow)
		announce_end(detector, "accepted");
	detector->lasting = (struct lasting){0};
	detector->accepted = !keep_peers;
	detector->acceptances++;
	pthread_mutex_unlock(&detector->lock);
}

unsigned detector_acceptances(struct detector *detector)
{
	pthread_mutex_lock(&detector->lock);
	unsigned acceptances = detector->acceptances;
	pthread_mutex_unlock(&detector->lock);
	return acceptances;
}

void detector_get_baseline(struct detector *detector, struct baseline *usual)
{
	pthread_mutex_lock(&detector->lock);
	*usual = detector->lasting.usual;
	pthread_mutex_unlock(&detector->lock);
}

bool detector_get_record(struct detector *detector, struct baseline_file *record)
{
	pthread_mutex_lock(&detector->lock);
	bool slow = state_of(detector).slow, ended = detector->ended;
	*record = (struct baseline_file){
		.usual = detector->lasting.usual,
		.sickness = lasting_sickness(&detector->lasting),
		.event_open = slow,
		.since_s = slow ? (uint64_t)(detector->since_ns / NS_PER_S) : 0,
		.accepted = detector->accepted,
	};
	pthread_mutex_unlock(&detector->lock);
	return !ended;
}

/* Judging goes on while the state directory stalls, so this run may have got there first. */
void detector_resume(struct detector *detector, const struct baseline_file *stored)
{
	pthread_mutex_lock(&detector->lock);
	bool was_slow = state_of(detector).slow;
	if (!detector->acceptances) {
		lasting_resume(&detector->lasting, &stored->usual, &stored->sickness);
		detector->accepted = stored->accepted;
	}
	if (stored->event_open && !was_slow && !detector->ended) {
		detector->since_ns = (int64_t)stored->since_s * NS_PER_S;
		if (state_of(detector).slow)
			announce_start(detector, true);
		else
			announce_end(detector, detector->acceptances ? "accepted" : "unproven");
	}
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
