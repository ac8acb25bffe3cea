#include "model/latency/replay.h"

#include <stdlib.h>

/* The I/Os in flight form a binary heap, soonest end first. Beyond it lie nodes to use again. */
struct flight {
	int64_t end_ns;
	size_t index;
	struct window_pending *pending;
};

struct replay {
	struct trace trace;
	size_t next;
	struct flight *heap;
	size_t in_flight, nodes, room;
	struct window window;
};

struct replay *replay_new(struct trace trace)
{
	struct replay *replay = calloc(1, sizeof(*replay));

	if (replay) {
		replay->trace = trace;
		window_init(&replay->window);
	}
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	for (size_t i = 0; i < replay->nodes; i++)
		free(replay->heap[i].pending);
	free(replay->heap);
	free(replay);
}

static bool sooner(const struct flight *a, const struct flight *b)
{
	return a->end_ns < b->end_ns || (a->end_ns == b->end_ns && a->index < b->index);
}

static bool add_node(struct replay *replay)
{
	if (replay->nodes == replay->room) {
		size_t room = 2 * replay->room + 64;
		struct flight *heap = reallocarray(replay->heap, room, sizeof(*heap));

		if (!heap)
			return false;
		replay->heap = heap;
		replay->room = room;
	}
	replay->heap[replay->nodes].pending = malloc(sizeof(struct window_pending));
	return replay->heap[replay->nodes++].pending;
}

static bool issue_next(struct replay *replay)
{
	if (replay->in_flight == replay->nodes && !add_node(replay))
		return false;
	const struct io *io = &replay->trace.ios[replay->next];
	struct flight *heap = replay->heap;
	size_t at = replay->in_flight++;
	struct flight flight = {io->issue_ns + io->latency_ns, replay->next++, heap[at].pending};

	window_issue(&replay->window, flight.pending, io);
	for (; at && sooner(&flight, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = flight;
	return true;
}

static void end_soonest(struct replay *replay)
{
	struct flight *heap = replay->heap;
	size_t count = --replay->in_flight, at = 0;
	struct flight ended = heap[0], last = heap[count];

	window_end(&replay->window, ended.pending, ended.end_ns,
		   replay->trace.ios[ended.index].outcome);
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && sooner(&heap[child + 1], &heap[child]);
		if (!sooner(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	heap[count] = ended;
}

const struct window *replay_until(struct replay *replay, int64_t now_ns)
{
	for (;;) {
		int64_t issue_ns = replay->next < replay->trace.count
					   ? replay->trace.ios[replay->next].issue_ns
					   : INT64_MAX;
		int64_t end_ns = replay->in_flight ? replay->heap[0].end_ns : INT64_MAX;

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
