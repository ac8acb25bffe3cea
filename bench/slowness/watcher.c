#include "bench/slowness/watcher.h"

#include <stdlib.h>

#include "agent/slowness/detector.h"
#include "agent/trace/assessment.h"
#include "agent/trace/tracing.h"
#include "model/trace/flights.h"

#define BOOTED_NS (1000 * NS_PER_S) /* the kernel's clock when the watching starts */
#define STARVED_S 8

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
	struct lasting lasting;
	struct monitor_status before;
	uint64_t requests, dropped;
	struct second open;
	size_t row_count, second_count;
	struct io rows[TRACING_OUTBOX_IOS];
	struct flights flights;
	struct second seconds[WATCHER_MAX_SECONDS];
};

static void on_row(void *context, const struct io *io, uint32_t note)
{
	struct watcher *watcher = context;

	if (watcher->row_count < COUNT_OF(watcher->rows))
		watcher->rows[watcher->row_count++] = *io;
}

struct watcher *watcher_new(void)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));

	if (!watcher || !(watcher->stream = stream_new(TRACING_BACKLOG_IOS, on_row, watcher)))
		abort();
	watcher->before.verdict_ns = BOOTED_NS;
	watcher->flights.note_bytes = sizeof(struct issued);
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	stream_free(watcher->stream);
	flights_free(&watcher->flights);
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

static void judge(struct watcher *watcher, int64_t now_ns)
{
	const struct stream_counts *counts = stream_counts(watcher->stream);
	struct board_report report = {0};
	struct assessment assessment = assess_disk(
		&report, NULL, watcher->stream,
		(struct assess_context){.now_ns = BOOTED_NS + now_ns, .caught_up = true});
	struct monitor_status status = {
		.completed = counts->completed,
		.lost = counts->lost,
		.bytes = {counts->bytes[0], counts->bytes[1], counts->bytes[2], counts->bytes[3]},
		.discards = counts->discards,
		.oldest_pending_ns = assessment.oldest_pending_ns,
		.oldest_flush_ns = assessment.oldest_flush_ns,
		.verdict_ns = BOOTED_NS + now_ns,
	};

	if (watcher->settings.resetting) {
		status.unresponsive = "resetting";
		status.unresponsive_ns = watcher->before.unresponsive_ns + status.verdict_ns -
					 watcher->before.verdict_ns;
	}
	struct lasting_tick tick =
		detector_tick(&watcher->before, &status, watcher->rows, watcher->row_count);

	tick.rotational = watcher->settings.rotational;
	tick.peers = watcher->settings.peers;
	lasting_judge(&watcher->lasting, &tick);
	watcher->before = status;
	watcher->row_count = 0;
}

void watcher_pass_time(struct watcher *watcher, int64_t now_ns)
{
	while ((int64_t)(watcher->second_count + 1) * NS_PER_S <= now_ns &&
	       watcher->second_count < WATCHER_MAX_SECONDS) {
		size_t second = watcher->second_count++;

		if (!watcher->settings.starved || second % STARVED_S == 0)
			judge(watcher, (int64_t)(second + 1) * NS_PER_S);
		watcher->open.condition = watcher->lasting.condition;
		watcher->open.slowness = (float)watcher->lasting.ratio;
		watcher->seconds[second] = watcher->open;
		watcher->open = (struct second){0};
	}
}

/* A completion that is lost is made good by an audit, as in the agent. */
static void send(struct watcher *watcher, int64_t now_ns, struct event event)
{
	watcher_pass_time(watcher, now_ns);
	event.time_ns = (uint64_t)(BOOTED_NS + now_ns);
	if (watcher->settings.losing && now_ns % NS_PER_S > NS_PER_S / 2) {
		watcher->dropped++;
		if (event.kind == EVENT_ISSUE)
			return;
		event.kind = EVENT_FREE;
	} else if (watcher->dropped) {
		stream_break(watcher->stream, watcher->dropped, 0, BOOTED_NS + now_ns);
		watcher->dropped = 0;
	}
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
			    .order = io->order & 3U});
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
