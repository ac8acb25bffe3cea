#include "model/account/replay.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "model/account/ledger.h"
#include "model/trace/flights.h"

/* The agent looks at a silent disk this often. Here a slice grows with a long silence. */
#define LOOK_NS (250 * NS_PER_MS)
#define SILENCE_A_SLICE 64

struct pending {
	TAILQ_ENTRY(pending) link;
	const struct io *io;
	struct ledger_note note;
};

struct replay {
	slice_fn *take;
	void *context;
	bool has_gap;
	struct flights flights;
	TAILQ_HEAD(, pending) pending; /* in issue order */
	struct ledger ledger;
};

static bool close_slice(struct replay *replay, int64_t now_ns)
{
	const struct pending *pending = TAILQ_FIRST(&replay->pending);

	/* An I/O whose completion was missed may have ended at any time. */
	for (; pending && now_ns - pending->io->issue_ns >= SURELY_PENDING_NS;
	     pending = TAILQ_NEXT(pending, link))
		if (pending->io->op != IO_DISCARD && pending->io->outcome != IO_LOST)
			ledger_wait(&replay->ledger, pending->io, &pending->note, now_ns);
	struct slice *slice = ledger_close(&replay->ledger, now_ns);
	slice->has_gap = replay->has_gap;
	const struct prices *prices = replay->take(replay->context, slice);
	if (!prices)
		return false;
	replay->ledger.prices = *prices;
	replay->has_gap = false;
	ledger_begin(&replay->ledger, now_ns);
	return true;
}

/* Up to an event at that time. */
static bool advance(struct replay *replay, int64_t now_ns)
{
	int64_t last_event_ns = replay->ledger.last_event_ns;

	while (ledger_is_due(&replay->ledger, now_ns)) {
		int64_t start_ns = replay->ledger.slice.start_ns;

		if (!close_slice(replay,
				 start_ns + min_i64(max_i64(LOOK_NS, (start_ns - last_event_ns) /
									     SILENCE_A_SLICE),
						    now_ns - start_ns)))
			return false;
	}
	return true;
}

static bool end_until(struct replay *replay, int64_t now_ns, int64_t last_ns)
{
	while (replay->flights.count && flights_next_end_ns(&replay->flights) <= now_ns) {
		struct flight ended = flights_take(&replay->flights);
		struct pending *pending = ended.note;

		if (!advance(replay, ended.end_ns))
			return false;
		/* What the trace leaves unfinished is still waiting at its end. */
		if (pending->io->outcome == IO_UNFINISHED && ended.end_ns > last_ns - LOOK_NS)
			continue;
		TAILQ_REMOVE(&replay->pending, pending, link);
		ledger_end(&replay->ledger, pending->io, &pending->note);
	}
	return true;
}

static bool play(struct replay *replay, struct trace trace)
{
	int64_t last_ns = 0;

	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++)
		last_ns = max_i64(last_ns, io->issue_ns + io->latency_ns);
	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		if (!end_until(replay, io->issue_ns, INT64_MAX) || !advance(replay, io->issue_ns))
			return false;
		struct pending *pending =
			flights_add(&replay->flights, io->issue_ns + io->latency_ns);
		if (!pending)
			return false;
		pending->io = io;
		TAILQ_INSERT_TAIL(&replay->pending, pending, link);
		replay->has_gap |= io->lost > 0;
		ledger_issue(&replay->ledger, io, &pending->note);
	}
	return end_until(replay, INT64_MAX, last_ns) && close_slice(replay, last_ns + 1);
}

bool replay_slices(struct trace trace, const struct prices *first, slice_fn *take, void *context)
{
	struct replay *replay = trace.count ? calloc(1, sizeof(*replay)) : NULL;

	if (!replay)
		return !trace.count;
	replay->take = take;
	replay->context = context;
	replay->flights.note_bytes = sizeof(struct pending);
	replay->ledger.prices = *first;
	TAILQ_INIT(&replay->pending);
	ledger_begin(&replay->ledger, trace.ios[0].issue_ns);
	bool done = play(replay, trace);
	flights_free(&replay->flights);
	free(replay);
	return done;
}
