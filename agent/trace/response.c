#include "agent/trace/response.h"

#include "agent/disk/controller.h"
#include "base/clock.h"

/* The kernel sends no word of a reset. Readers lose more by a late answer than `status` does. */
#define LOOK_NS (250 * NS_PER_MS)
#define LOOK_FOR_READERS_NS (25 * NS_PER_MS)

#define ANSWERING_NS (10 * NS_PER_MS) /* a disk that has just done an I/O is not asked about */
#define EVENT_AFTER_NS NS_PER_S	      /* SCSI error handlers often run for a moment */
#define PROOF_NS (3 * NS_PER_S) /* after the start, by which a hang that goes on has been seen */

/* The worker's, once the disk is added. */
struct disk_response {
	struct controller controller;
	uint64_t routes; /* tracing_routes, when the controller was opened */
	const char *fault;

	pthread_mutex_t lock; /* for the event */
	bool ended;
	int64_t announced_since_ns; /* 0 unless an event is open */
	bool from_the_start;	    /* of this run */
	int64_t inherited_until_ns; /* not 0 while the last run's event is open */
};

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	const struct response_stage *response = context;
	struct disk_response *state = stage_state(&response->stage, disk);

	pthread_mutex_init(&state->lock, NULL);
	state->from_the_start = !response->worker.started;
	controller_open(&state->controller, disk->info.name);
	state->fault = controller_fault(&state->controller);
	monitor_set_fault(tracing_monitor(response->tracing, disk), state->fault);
	if (state->fault)
		tracer_refresh(response->tracing->tracer);
	return 0;
}

static void announce_end(const struct response_stage *response, const struct traced_disk *disk,
			 const char *reason)
{
	struct disk_response *state = stage_state(&response->stage, disk);

	if (!state->announced_since_ns && !state->inherited_until_ns)
		return;
	json_object *event = event_new("unresponsive_end", disk->info.name, disk->info.id.text);
	json_put_text(event, "reason", reason);
	json_put_figure(event, "duration_s",
			state->announced_since_ns
				? (double)(clock_now_ns() - state->announced_since_ns) / NS_PER_S
				: NAN);
	events_add(response->events, event);
	state->announced_since_ns = state->inherited_until_ns = 0;
}

static void announce(const struct response_stage *response, const struct traced_disk *disk,
		     const struct monitor_status *status)
{
	struct disk_response *state = stage_state(&response->stage, disk);

	pthread_mutex_lock(&state->lock);
	if (!status->unresponsive) {
		if (clock_now_ns() >= state->inherited_until_ns)
			announce_end(response, disk, "recovered");
	} else if (!state->announced_since_ns && !state->ended &&
		   status->unresponsive_ns >= EVENT_AFTER_NS) {
		json_object *event =
			event_new("unresponsive_start", disk->info.name, disk->info.id.text);

		json_put_text(event, "reason", status->unresponsive);
		events_add(response->events, event);
		state->announced_since_ns = status->verdict_ns - status->unresponsive_ns;
		state->inherited_until_ns = 0;
	}
	pthread_mutex_unlock(&state->lock);
}

/* That the agent stops is no news of the disk. */
static void detach(void *context, struct traced_disk *disk)
{
	const struct response_stage *response = context;
	struct disk_response *state = stage_state(&response->stage, disk);

	pthread_mutex_lock(&state->lock);
	if (!response->worker.stopping)
		announce_end(response, disk, "the disk has gone");
	state->ended = true;
	pthread_mutex_unlock(&state->lock);
}

bool response_event_is_open(const struct response_stage *response, const struct traced_disk *disk)
{
	struct disk_response *state = stage_state(&response->stage, disk);

	pthread_mutex_lock(&state->lock);
	bool open = state->announced_since_ns || state->inherited_until_ns;
	pthread_mutex_unlock(&state->lock);
	return open;
}

void response_inherit_event(const struct response_stage *response, const struct traced_disk *disk)
{
	struct disk_response *state = stage_state(&response->stage, disk);

	pthread_mutex_lock(&state->lock);
	/* A disk that came later had its event closed when it went. */
	if (state->from_the_start && !state->announced_since_ns && !state->ended)
		state->inherited_until_ns = clock_now_ns() + PROOF_NS;
	pthread_mutex_unlock(&state->lock);
}

static void release(void *state)
{
	controller_close(&((struct disk_response *)state)->controller);
}

/* Returns whether the fault has changed. */
static bool look_at(const struct response_stage *response, const struct traced_disk *disk)
{
	struct disk_response *state = stage_state(&response->stage, disk);
	struct monitor *monitor = tracing_monitor(response->tracing, disk);
	struct monitor_status status = monitor_status(monitor);
	uint64_t routes = tracing_routes(response->tracing, disk);
	const char *before = state->fault;

	if (routes != state->routes)
		controller_open(&state->controller, disk->info.name);
	state->routes = routes;
	state->fault = clock_now_ns() - status.last_success_ns < ANSWERING_NS
			       ? NULL
			       : controller_fault(&state->controller);
	if (state->fault != before)
		monitor_set_fault(monitor, state->fault);
	announce(response, disk, &status);
	return state->fault != before;
}

static int64_t look(void *context)
{
	const struct response_stage *response = context;
	struct disk_view view;
	bool changed = false, can_tell = false;

	disk_view_open(&view, response->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		const struct disk_response *state = stage_state(&response->stage, view.disks[i]);

		changed |= look_at(response, view.disks[i]);
		can_tell |= state->controller.count > 0;
	}
	disk_view_close(&view);
	if (changed)
		tracer_refresh(response->tracing->tracer);
	return can_tell && response->tracing->readers->attached ? LOOK_FOR_READERS_NS : LOOK_NS;
}

void response_init(struct response_stage *response, struct disk_table *table,
		   const struct tracing *tracing, struct events *events)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_response),
		.attach = attach,
		.detach = detach,
		.release = release,
	};

	*response = (struct response_stage){.worker = {"blkcast-watch", 0, -1, look, response},
					    .tracing = tracing,
					    .events = events};
	disk_table_add_stage(table, &response->stage, &ops, response);
}
