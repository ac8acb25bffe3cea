#include "model/stall/replay.h"

#include <stdlib.h>

#include "model/stall/finder.h"
#include "model/trace/flights.h"

/* After this much idle time every stall has closed, and the rest of it is one slice. */
#define IDLE_NS (30 * NS_PER_S)
/* A slice in which nothing happens grows with the silence, so that one of years takes no time. */
#define SILENCE_A_SLICE 16

struct replay {
	struct trace trace;
	struct stall_list *list;
	struct stall_finder *finder;
	struct ledger ledger;
	bool has_gap;
	int64_t last_event_ns, last_end_ns;

	size_t issued, oldest;
	struct flights flights; /* each notes the `ahead` of its issue */
	uint64_t pages;
};

static int64_t end_of(const struct io *io)
{
	return io->issue_ns + io->latency_ns;
}

static uint64_t pages_of(const struct io *io)
{
	return io->bytes > 4096 && io_moves_data(io) ? io->bytes / 4096 : 1;
}

static bool keep(struct stall_list *list, const struct stall *stall)
{
	if ((list->count & (list->count - 1)) == 0) {
		struct stall *stalls =
			reallocarray(list->stalls, 2 * list->count + 1, sizeof(*stalls));
		if (!stalls)
			return false;
		list->stalls = stalls;
	}
	list->stalls[list->count++] = *stall;
	return true;
}

/* An I/O whose completion was missed may have ended at any time. */
static bool is_awaited(const struct io *io, int64_t now_ns)
{
	return io->op != IO_DISCARD && io->outcome != IO_LOST && end_of(io) >= now_ns;
}

static bool close_slice(struct replay *replay, int64_t now_ns)
{
	const struct io *ios = replay->trace.ios;
	struct slice_end end = {now_ns, .has_gap = replay->has_gap};
	struct stall stall;

	while (replay->oldest < replay->issued && !is_awaited(&ios[replay->oldest], now_ns))
		replay->oldest++;
	end.has_oldest = replay->oldest < replay->issued;
	if (end.has_oldest)
		end.oldest = ios[replay->oldest];
	/* Only the stall that is open at the end of the trace shows who still waits. */
	if (now_ns >= replay->last_end_ns - SLICE_NS)
		for (size_t row = replay->oldest; row < replay->issued; row++)
			if (is_awaited(&ios[row], now_ns))
				ledger_wait(&replay->ledger, &ios[row], now_ns);
	bool ended = stall_finder_take(replay->finder, ledger_close(&replay->ledger, end), &stall);
	replay->ledger.typical = *stall_finder_typical(replay->finder);
	replay->has_gap = false;
	ledger_begin(&replay->ledger, now_ns);
	return !ended || keep(replay->list, &stall);
}

/* Closes the slices that end by then. */
static bool advance(struct replay *replay, int64_t now_ns)
{
	while (ledger_is_due(&replay->ledger, now_ns)) {
		int64_t start_ns = replay->ledger.slice.start_ns,
			silence_ns = start_ns - replay->last_event_ns,
			end_ns = start_ns + SLICE_NS +
				 (silence_ns > IDLE_NS ? silence_ns / SILENCE_A_SLICE : 0);

		if (!close_slice(replay, end_ns < now_ns ? end_ns : now_ns))
			return false;
	}
	replay->last_event_ns = now_ns;
	return true;
}

static bool end_until(struct replay *replay, int64_t now_ns)
{
	while (replay->flights.count && flights_next_end_ns(&replay->flights) <= now_ns) {
		struct flight ended = flights_take(&replay->flights);
		struct io io = replay->trace.ios[ended.index];

		if (!advance(replay, ended.end_ns))
			return false;
		io.ahead = *(const uint16_t *)ended.note;
		replay->pages -= pages_of(&io);
		ledger_end(&replay->ledger, &io);
	}
	return true;
}

static bool play(struct replay *replay)
{
	struct stall stall;

	for (; replay->issued < replay->trace.count; replay->issued++) {
		const struct io *io = &replay->trace.ios[replay->issued];

		if (!end_until(replay, io->issue_ns) || !advance(replay, io->issue_ns))
			return false;
		uint16_t *ahead = flights_add(&replay->flights, end_of(io));
		if (!ahead)
			return false;
		*ahead = replay->pages < IO_AHEAD_ASLEEP ? (uint16_t)replay->pages
							 : IO_AHEAD_ASLEEP - 1;
		replay->has_gap |= io->lost > 0;
		replay->pages += pages_of(io);
		ledger_issue(&replay->ledger, io);
	}
	return end_until(replay, INT64_MAX) && close_slice(replay, replay->last_event_ns) &&
	       (!stall_finder_peek(replay->finder, &stall) || keep(replay->list, &stall));
}

int stalls_of_trace(struct stall_list *list, struct trace trace, struct owner_source owners,
		    struct error *err)
{
	*list = (struct stall_list){0};
	if (!trace.count)
		return 0;
	struct replay replay = {trace, list, stall_finder_new(owners),
				.last_event_ns = trace.ios[0].issue_ns,
				.flights = {sizeof(uint16_t)}};

	for (size_t row = 0; row < trace.count; row++)
		if (end_of(&trace.ios[row]) > replay.last_end_ns)
			replay.last_end_ns = end_of(&trace.ios[row]);
	ledger_begin(&replay.ledger, replay.last_event_ns);
	bool done = replay.finder && play(&replay);
	stall_finder_free(replay.finder);
	flights_free(&replay.flights);
	if (done)
		return 0;
	free(list->stalls);
	*list = (struct stall_list){0};
	return fail_no_memory(err);
}
