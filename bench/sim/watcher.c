#include "bench/sim/watcher.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/core/stage.h"
#include "agent/trace/slicer.h"
#include "model/stall/finder.h"
#include "model/stall/replay.h"
#include "model/trace/flights.h"

#define STARVED_S 8
#define BACKLOG_IOS 64 /* no one reads the rows */

struct issued {
	int64_t latency_ns;
	uint64_t request;
	uint32_t bytes;
	uint8_t op, source;
	bool failed;
};

struct watcher {
	struct watcher_settings settings;
	struct stream *stream;
	struct slicer slicer;
	struct stall_finder *finder;
	struct stall_list stalls;
	uint64_t requests, dropped;
	int64_t tick_ns; /* the next */
	struct second open, *seconds;
	size_t second_count;
	struct flights flights;
	struct lasting lasting;
};

static void ignore_row(void *context, const struct io *io, uint32_t note)
{
}

static struct owner numbered_owner(const void *context, uint32_t number)
{
	struct owner owner = {.kind = OWNER_PROCESS};

	snprintf(owner.name, sizeof(owner.name), "%u", number);
	return owner;
}

static void must(bool done)
{
	if (!done)
		abort();
}

struct watcher *watcher_new(void)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));

	if (!watcher)
		abort();
	watcher->stream = stream_new(BACKLOG_IOS, ignore_row, NULL);
	watcher->finder = stall_finder_new((struct owner_source){numbered_owner}, STALL_LIMIT_NS);
	must(watcher->stream && watcher->finder && slicer_init(&watcher->slicer, watcher->stream));
	stream_begin(watcher->stream, 0);
	lasting_init(&watcher->lasting);
	watcher->tick_ns = STAGE_TICK_NS;
	watcher->flights.note_bytes = sizeof(struct issued);
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	slicer_free(&watcher->slicer);
	stream_free(watcher->stream);
	stall_finder_free(watcher->finder);
	flights_free(&watcher->flights);
	free(watcher->stalls.stalls);
	free(watcher->seconds);
	free(watcher);
}

struct watcher_settings *watcher_settings(struct watcher *watcher)
{
	return &watcher->settings;
}

struct lasting *watcher_lasting(struct watcher *watcher)
{
	return &watcher->lasting;
}

static void advance(struct watcher *watcher, int64_t now_ns)
{
	slicer_advance(&watcher->slicer, now_ns,
		       &(struct silence){.has_fault = watcher->settings.resetting});
}

static void take_slices(struct watcher *watcher)
{
	struct stall stall;

	watcher->lasting.rotational = watcher->settings.rotational;
	watcher->lasting.peer = watcher->settings.peer;
	for (const struct slice *slice; (slice = slicer_next(&watcher->slicer));
	     slicer_drop(&watcher->slicer)) {
		lasting_take(&watcher->lasting, slice);
		if (stall_finder_take(watcher->finder, slice, &stall))
			must(stall_list_add(&watcher->stalls, &stall));
	}
	slicer_set_prices(&watcher->slicer, &watcher->lasting.account.prices);
}

static void end_second(struct watcher *watcher)
{
	size_t count = watcher->second_count++;

	if ((count & (count - 1)) == 0)
		watcher->seconds =
			reallocarray(watcher->seconds, 2 * count + 1, sizeof(struct second));
	if (!watcher->seconds)
		abort();
	watcher->open.condition = watcher->lasting.verdict.condition;
	watcher->open.slowness = (float)watcher->lasting.verdict.ratio;
	watcher->seconds[count] = watcher->open;
	watcher->open = (struct second){0};
}

void watcher_pass_time(struct watcher *watcher, int64_t now_ns)
{
	for (; watcher->tick_ns <= now_ns; watcher->tick_ns += STAGE_TICK_NS) {
		advance(watcher, watcher->tick_ns);
		if (!watcher->settings.starved || watcher->second_count % STARVED_S == 0)
			take_slices(watcher);
		if (watcher->tick_ns % NS_PER_S == 0)
			end_second(watcher);
	}
}

/* A completion that is lost is made good by an audit, as in the agent. */
static void send(struct watcher *watcher, int64_t now_ns, struct event event)
{
	watcher_pass_time(watcher, now_ns);
	event.time_ns = (uint64_t)now_ns;
	if (watcher->settings.losing && now_ns % NS_PER_S > NS_PER_S / 2) {
		watcher->dropped++;
		if (event.kind == EVENT_ISSUE)
			return;
		event.kind = EVENT_FREE;
	} else if (watcher->dropped) {
		stream_break(watcher->stream, watcher->dropped, 0, now_ns);
		watcher->dropped = 0;
	}
	if (ledger_is_due(stream_ledger(watcher->stream), now_ns))
		advance(watcher, now_ns);
	stream_take(watcher->stream, &event, 0);
}

void watcher_issue(struct watcher *watcher, const struct io *io, unsigned source)
{
	struct issued *issued = flights_add(&watcher->flights, io->issue_ns + io->latency_ns);

	if (!issued || watcher->flights.count > STREAM_MAX_PENDING)
		abort();
	*issued = (struct issued){io->latency_ns, watcher->requests += 2, io->bytes,
				  io->op,	  (uint8_t)source,	  io->outcome == IO_ERROR};
	send(watcher, io->issue_ns,
	     (struct event){.request = issued->request,
			    .bytes = io->bytes,
			    .op = io->op & 3U,
			    .kind = EVENT_ISSUE,
			    .order = io->order & 3U,
			    .pid = io->pid & EVENT_MAX_TID,
			    .owner = io->owner & ((1U << EVENT_OWNER_BITS) - 1),
			    .wait = event_pack_wait(io->wait_us * (uint64_t)NS_PER_US) &
				    (2 * EVENT_WAIT_IN_MS - 1)});
}

int64_t watcher_next_end_ns(const struct watcher *watcher)
{
	return flights_next_end_ns(&watcher->flights);
}

unsigned watcher_end_next(struct watcher *watcher)
{
	struct flight flight = flights_take(&watcher->flights);
	struct issued ended = *(const struct issued *)flight.note;

	send(watcher, flight.end_ns,
	     (struct event){.request = ended.request,
			    .bytes = ended.bytes,
			    .op = ended.op & 3U,
			    .kind = EVENT_COMPLETE,
			    .failed = ended.failed});
	if (ended.op != IO_DISCARD) {
		watcher->open.ended++;
		watcher->open.waited_ns += (float)ended.latency_ns;
	}
	return ended.source;
}

size_t watcher_seconds(const struct watcher *watcher, const struct second **seconds)
{
	*seconds = watcher->seconds;
	return watcher->second_count;
}

size_t watcher_stalls(struct watcher *watcher, const struct stall **stalls)
{
	struct stall last;
	bool unended = stall_finder_finish(watcher->finder, &last);

	must(!unended || stall_list_add(&watcher->stalls, &last));
	watcher->stalls.count -= unended;
	*stalls = watcher->stalls.stalls;
	return watcher->stalls.count + unended;
}

struct outcome watcher_outcome(const struct watcher *watcher, size_t first)
{
	struct outcome outcome = {.delay_s = -1};

	for (size_t s = first; s < watcher->second_count; s++) {
		bool was_sick = s > 0 && watcher->seconds[s - 1].condition == CONDITION_SICK;

		outcome.last = watcher->seconds[s];
		outcome.at_limit_s += outcome.last.condition == CONDITION_AT_LIMIT;
		if (outcome.last.condition == CONDITION_SICK && !was_sick && outcome.events++ == 0)
			outcome.delay_s = (int)(s - first + 1);
	}
	return outcome;
}
