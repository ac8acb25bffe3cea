#include "agent/slowness/detector.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* What ends this soon after a pause may have been issued in it. */
#define AFTER_PAUSE_NS NS_PER_S

void detector_init(struct detector *detector, const struct disk *disk, announce_fn *announce,
		   void *context)
{
	pthread_mutex_init(&detector->lock, NULL);
	detector->disk = disk;
	detector->announce = announce;
	detector->context = context;
	lasting_init(&detector->lasting);
}

void detector_free(struct detector *detector)
{
	free(detector->peer);
}

static struct slowness_state state_of(const struct detector *detector)
{
	struct health_verdict verdict = detector->lasting.verdict;

	verdict.condition = detector->ended ? CONDITION_UNKNOWN : verdict.condition;
	return (struct slowness_state){
		.verdict = verdict,
		.slow = verdict.condition == CONDITION_SICK,
		.avoided = verdict.condition == CONDITION_SICK ||
			   verdict.condition == CONDITION_UNPROVEN,
		.judging = detector->judging,
		.accepted = detector->accepted,
		.was_slow = detector->since_ns,
	};
}

void verdict_put_json(json_object *object, const char *ratio_key, struct health_verdict verdict)
{
	json_put_figure(object, ratio_key, verdict.ratio > 0 ? verdict.ratio : NAN);
	json_put_text(object, "op", verdict.op);
	json_object_object_add(object, "latency_ns",
			       verdict.op ? json_object_new_int64(llround(verdict.latency_ns))
					  : NULL);
	json_object_object_add(object, "usual_ns",
			       verdict.op ? json_object_new_int64(llround(verdict.usual_ns))
					  : NULL);
}

static json_object *new_event(const struct detector *detector, const char *kind)
{
	return event_new(kind, detector->disk->name, detector->disk->id.text);
}

static void announce_start(const struct detector *detector, bool resumed)
{
	json_object *event = new_event(detector, "slow_start");

	json_put_text(event, "basis", detector->lasting.verdict.basis);
	verdict_put_json(event, "ratio", detector->lasting.verdict);
	json_put_flag(event, "resumed", resumed);
	detector->announce(detector->context, event);
}

static void announce_end(const struct detector *detector, const char *reason, int64_t wall_ns)
{
	json_object *event = new_event(detector, "slow_end");
	int64_t duration_ns = wall_ns - detector->since_ns;

	json_put_text(event, "reason", reason);
	json_put_figure(event, "duration_s",
			detector->since_ns && duration_ns >= 0 ? (double)duration_ns / NS_PER_S
							       : NAN);
	detector->announce(detector->context, event);
}

bool detector_take(struct detector *detector, const struct slice *slice, struct detector_moment now,
		   struct prices *prices)
{
	struct lasting *lasting = &detector->lasting;

	pthread_mutex_lock(&detector->lock);
	bool was_slow = state_of(detector).slow;
	if (now.paused)
		detector->judged_from_ns = slice->end_ns + AFTER_PAUSE_NS / now.time_scale;
	detector->judging = slice->start_ns >= detector->judged_from_ns && !detector->ended;
	lasting->rotational = detector->disk->rotational;
	lasting->peer = detector->accepted ? NULL : detector->peer;
	lasting->time_scale = now.time_scale;
	if (detector->judging)
		lasting_take(lasting, slice);
	struct slowness_state state = state_of(detector);
	if (state.slow && !was_slow) {
		detector->since_ns = now.wall_ns;
		announce_start(detector, false);
	} else if (was_slow && !state.slow) {
		announce_end(detector, state.avoided ? "unproven" : "recovered", now.wall_ns);
	}
	*prices = lasting->account.prices;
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
		announce_end(detector, "the disk has gone", clock_ns(CLOCK_REALTIME));
	detector->ended = true;
	pthread_mutex_unlock(&detector->lock);
}

void detector_accept(struct detector *detector, bool keep_peers)
{
	json_object *event = new_event(detector, "speed_accepted");

	json_put_flag(event, "keep_peers", keep_peers);
	pthread_mutex_lock(&detector->lock);
	detector->announce(detector->context, event);
	if (state_of(detector).slow)
		announce_end(detector, "accepted", clock_ns(CLOCK_REALTIME));
	memset(&detector->lasting, 0, sizeof(detector->lasting));
	lasting_init(&detector->lasting);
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

void detector_get_cost(struct detector *detector, struct cost *cost)
{
	pthread_mutex_lock(&detector->lock);
	cost_copy(cost, &detector->lasting.account.cost);
	pthread_mutex_unlock(&detector->lock);
}

double detector_log_slower(struct detector *detector, const struct cost *than)
{
	pthread_mutex_lock(&detector->lock);
	double log_slower = cost_log_slower(&detector->lasting.account.cost, than);
	pthread_mutex_unlock(&detector->lock);
	return log_slower;
}

bool detector_get_record(struct detector *detector, struct baseline_file *record)
{
	pthread_mutex_lock(&detector->lock);
	bool slow = state_of(detector).slow, ended = detector->ended;
	*record = (struct baseline_file){
		.usual = detector->lasting.account.usual,
		.event_open = slow,
		.since_s = slow ? (uint64_t)(detector->since_ns / NS_PER_S) : 0,
		.accepted = detector->accepted,
	};
	cost_copy(&record->cost, &detector->lasting.account.cost);
	lasting_sickness(&detector->lasting, record->sickness);
	pthread_mutex_unlock(&detector->lock);
	return !ended;
}

/* Judging goes on while the state directory stalls, so this run may have got there first. */
void detector_resume(struct detector *detector, const struct baseline_file *stored)
{
	pthread_mutex_lock(&detector->lock);
	bool was_slow = state_of(detector).slow;
	if (!detector->acceptances) {
		lasting_resume(&detector->lasting, &stored->cost, &stored->usual, stored->sickness);
		detector->accepted = stored->accepted;
	}
	if (stored->event_open && !was_slow && !detector->ended) {
		detector->since_ns = (int64_t)stored->since_s * NS_PER_S;
		if (state_of(detector).slow)
			announce_start(detector, true);
		else
			announce_end(detector, detector->acceptances ? "accepted" : "unproven",
				     clock_ns(CLOCK_REALTIME));
	}
	pthread_mutex_unlock(&detector->lock);
}

/* Without memory for it, the disk is judged by its own record alone. */
void detector_set_peer(struct detector *detector, const struct cost *peer)
{
	pthread_mutex_lock(&detector->lock);
	if (!peer) {
		free(detector->peer);
		detector->peer = NULL;
	} else if (detector->peer || (detector->peer = calloc(1, sizeof(*peer)))) {
		cost_copy(detector->peer, peer);
	}
	pthread_mutex_unlock(&detector->lock);
}
