#include "model/latency/replay.h"

#include <stdlib.h>

#include "model/trace/flights.h"

struct replay {
	struct trace trace;
	size_t next;
	struct flights flights;
	struct window window;
};

struct replay *replay_new(struct trace trace)
{
	struct replay *replay = calloc(1, sizeof(*replay));

	if (replay) {
		replay->trace = trace;
		replay->flights.note_bytes = sizeof(struct window_pending);
		window_init(&replay->window);
	}
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	flights_free(&replay->flights);
	free(replay);
}

static bool issue_next(struct replay *replay)
{
	const struct io *io = &replay->trace.ios[replay->next];
	struct window_pending *pending =
		flights_add(&replay->flights, io->issue_ns + io->latency_ns);

	if (!pending)
		return false;
	window_issue(&replay->window, pending, io);
	replay->next++;
	return true;
}

static void end_soonest(struct replay *replay)
{
	struct flight ended = flights_take(&replay->flights);

	window_end(&replay->window, ended.note, ended.end_ns,
		   replay->trace.ios[ended.index].outcome);
}

const struct window *replay_until(struct replay *replay, int64_t now_ns)
{
	for (;;) {
		int64_t issue_ns = replay->next < replay->trace.count
					   ? replay->trace.ios[replay->next].issue_ns
					   : INT64_MAX;
		int64_t end_ns = flights_next_end_ns(&replay->flights);

		if (end_ns <= issue_ns && end_ns < now_ns)
			end_soonest(replay);
		else if (issue_ns >= now_ns)
			return &replay->window;
		else if (!issue_next(replay))
			return NULL;
	}
}

int replay_each(struct trace trace, size_t first, int64_t delay_ns, replay_visit_fn *visit,
		void *context, struct error *err)
{
	struct replay *replay = replay_new(trace);
	bool enough_memory = replay;

	for (size_t i = first; enough_memory && i < trace.count; i++) {
		if (!io_moves_data(&trace.ios[i]))
			continue;
		int64_t now_ns = trace.ios[i].issue_ns - delay_ns;
		const struct window *window = replay_until(replay, now_ns);
		enough_memory = window;
		if (window)
			visit(context, i, window, now_ns);
	}
	replay_free(replay);
	return enough_memory ? 0 : fail_no_memory(err);
}
