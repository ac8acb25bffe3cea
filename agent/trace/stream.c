#include "agent/trace/stream.h"

#include <stdlib.h>

#include "agent/trace/renewable.h"
#include "model/trace/threads.h"

#define BUCKET_BITS 12
#define ROWS_AHEAD 8
#define FIRST_AUDIT_NS (50 * NS_PER_MS)
#define LONGEST_USUAL_NS (400 * NS_PER_MS)
#define LONGEST_AUDIT_GAP_NS (2 * NS_PER_S)

/* For this long after the start or a break, a completion without an issue is no further loss. */
#define ORPHAN_GRACE_NS NS_PER_S
#define NOT_YET INT64_MAX /* the grace starts with the next event */

struct request {
	struct window_pending pending; /* first, so that the window's lists lead here */
	struct request *chain;
	struct io io;
	struct ledger_note note;
	uint64_t id;
	uint64_t row;
	uint64_t breaks; /* the stream's count at issue */
	int64_t audit_ns;
	uint64_t audited_breaks; /* and at the last audit */
	bool requeued, failed;
};

struct row {
	struct io io;
	uint32_t note;
};

/* What grows with the load. All of it is free while nothing is in flight. */
struct tables {
	struct request pool[STREAM_MAX_PENDING];
	struct row rows[];
};

struct stream {
	struct stream_counts counts;
	uint64_t breaks;
	int64_t blind_until_ns;
	uint16_t space;

	stream_row_fn *on_row;
	void *context;
	struct renewable tables;
	size_t backlog;
	uint64_t first_row, next_row;

	struct window window;
	struct ledger ledger;
	struct threads threads;
	struct io_histograms histograms;

	/* Spare ones are used again first, so a shallow queue never touches most of the pool. */
	struct request *spare;
	size_t pool_used;
	struct request *buckets[1 << BUCKET_BITS];
};

struct stream *stream_new(size_t backlog, stream_row_fn *on_row, void *context)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream || !renewable_init(&stream->tables,
				       sizeof(struct tables) + backlog * sizeof(struct row))) {
		free(stream);
		return NULL;
	}
	stream->backlog = backlog;
	stream->on_row = on_row;
	stream->context = context;
	stream->space = IO_SPACE_UNKNOWN;
	stream->blind_until_ns = NOT_YET;
	window_init(&stream->window);
	threads_init(&stream->threads);
	return stream;
}

void stream_free(struct stream *stream)
{
	if (stream)
		renewable_free(&stream->tables);
	free(stream);
}

void stream_begin(struct stream *stream, int64_t now_ns)
{
	stream->counts.last_break_ns = now_ns;
	ledger_begin(&stream->ledger, now_ns);
}

static size_t bucket_of(uint64_t id)
{
	return id * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

void stream_prefetch(const struct stream *stream, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&stream->buckets[bucket_of(events[i].request)]);
}

/* The link that points to the request, or the empty link that ends its bucket. */
static struct request **find(struct stream *stream, uint64_t id)
{
	struct request **link = &stream->buckets[bucket_of(id)];

	while (*link && (*link)->id != id)
		link = &(*link)->chain;
	return link;
}

static struct row *row_at(const struct stream *stream, uint64_t number)
{
	struct tables *tables = stream->tables.memory;

	return &tables->rows[number & (stream->backlog - 1)];
}

static void hand_on_oldest(struct stream *stream, int64_t now_ns)
{
	struct row *row = row_at(stream, stream->first_row++);

	if (row->io.outcome == IO_UNFINISHED)
		row->io.latency_ns = now_ns - row->io.issue_ns;
	stream->on_row(stream->context, &row->io, row->note);
}

static bool is_doubtful(const struct stream *stream, const struct request *request)
{
	return request->breaks != stream->breaks;
}

static void end_request(struct stream *stream, struct request **link, enum io_outcome outcome)
{
	struct request *request = *link;
	int64_t now_ns = stream->counts.last_event_ns;

	/* It may have ended and been reused unseen, so its latency cannot be trusted. */
	if (is_doubtful(stream, request)) {
		stream->counts.doubtful--;
		outcome = IO_LOST;
	} else if (outcome == IO_LOST && request->pending.op <= IO_WRITE && !request->requeued) {
		stream->counts.completed++;
		stream->counts.untimed++;
	}
	if (outcome == IO_OK)
		histogram_add(&stream->histograms.latency[request->pending.op],
			      now_ns - request->pending.issue_ns);
	window_end(&stream->window, &request->pending, now_ns, outcome);
	request->io.latency_ns = now_ns - request->io.issue_ns;
	request->io.outcome = (uint8_t)outcome;
	ledger_end(&stream->ledger, &request->io, &request->note);
	if (request->row >= stream->first_row) {
		struct io *row = &row_at(stream, request->row)->io;

		row->latency_ns = request->io.latency_ns;
		row->outcome = request->io.outcome;
	}
	*link = request->chain;
	request->chain = stream->spare;
	stream->spare = request;
	while (stream->first_row < stream->next_row &&
	       row_at(stream, stream->first_row)->io.outcome != IO_UNFINISHED)
		hand_on_oldest(stream, now_ns);
}

static void count_lost(struct stream *stream, uint64_t events)
{
	uint64_t unreported = stream->counts.unreported + events;

	stream->counts.lost += events;
	stream->counts.unreported = unreported > UINT32_MAX ? UINT32_MAX
				    : unreported	    ? (uint32_t)unreported
							    : 1;
}

static struct request *new_request(struct stream *stream)
{
	struct tables *tables = stream->tables.memory;
	struct request *request = stream->spare;

	if (!request)
		return stream->pool_used < STREAM_MAX_PENDING ? &tables->pool[stream->pool_used++]
							      : NULL;
	stream->spare = request->chain;
	return request;
}

/* On a disk where every I/O takes long, one that does so is no cause for doubt. */
static int64_t first_audit_after_ns(const struct window *window)
{
	const struct window_completed *last = window_completed(window, 0);
	int64_t usual_ns = last ? 2 * last->latency_ns : 0;

	return FIRST_AUDIT_NS + (usual_ns < LONGEST_USUAL_NS ? usual_ns : LONGEST_USUAL_NS);
}

static void take_issue(struct stream *stream, struct request **link, const struct event *event,
		       uint32_t note)
{
	if (*link && (*link)->requeued && (*link)->pending.op == event->op) {
		(*link)->requeued = false;
		return;
	}
	/* The address is in use again, so the end of its last use was missed. */
	if (*link) {
		end_request(stream, link, IO_LOST);
		stream->counts.last_event_ns++;
		link = find(stream, event->request);
	}
	int64_t now_ns = stream->counts.last_event_ns;
	struct request *request = *link = new_request(stream);
	if (!request) {
		count_lost(stream, 1);
		return;
	}
	if (stream->next_row - stream->first_row == stream->backlog)
		hand_on_oldest(stream, now_ns);
	request->chain = NULL;
	request->id = event->request;
	request->row = stream->next_row++;
	request->breaks = request->audited_breaks = stream->breaks;
	request->audit_ns = now_ns + first_audit_after_ns(&stream->window);
	request->requeued = request->failed = false;
	request->io = (struct io){
		.issue_ns = now_ns,
		.bytes = event->bytes,
		.tid = event->tid,
		.pid = event->pid,
		.owner = event->owner,
		.wait_us = event_wait_us(event),
		.lost = stream->counts.unreported,
		.threads = threads_saw(&stream->threads, event->tid, now_ns),
		.space = stream->space,
		.op = event->op,
		.outcome = IO_UNFINISHED,
		.order = event->order,
	};
	stream->counts.unreported = 0;
	stream->counts.bytes[event->op] += event->bytes;
	window_issue(&stream->window, &request->pending, &request->io);
	histogram_add(&stream->histograms.wait[event->op], request->io.wait_us * NS_PER_US);
	ledger_issue(&stream->ledger, &request->io, &request->note);
	/* Last, since a copy of fields that were only just written stalls the CPU. */
	struct row *row = row_at(stream, request->row);
	row->io = request->io;
	row->note = note;
	__builtin_prefetch(row_at(stream, request->row + ROWS_AHEAD), 1);
}

/*
 * A read or write that ends with no bytes is not an I/O done. If it is not pending, it is the end
 * of a flush sequence. If it is, NVMe has taken its data back for another path.
 */
static void take_completion(struct stream *stream, struct request **link, const struct event *event)
{
	bool transfer = event->op <= IO_WRITE, failed = event->failed || (*link && (*link)->failed);

	stream->counts.last_end_ns = stream->counts.last_event_ns;
	if (failed ? event->op != IO_DISCARD : *link && transfer && !event->bytes)
		stream->counts.last_failure_ns = stream->counts.last_event_ns;
	else if (!failed && event->bytes)
		stream->counts.last_success_ns = stream->counts.last_event_ns;
	stream->counts.completed += transfer && event->bytes;
	/* Those who asked for a failed flush fail too, with no bytes. It is one error. */
	stream->counts.errors += failed && (transfer ? event->bytes > 0 : event->op == IO_FLUSH);
	if (*link)
		end_request(stream, link,
			    failed			? IO_ERROR
			    : transfer && !event->bytes ? IO_FAILOVER
							: IO_OK);
	else if (transfer && event->bytes && !failed &&
		 stream->counts.last_event_ns > stream->blind_until_ns)
		count_lost(stream, 1);
}

static void take_free(struct stream *stream, struct request **link)
{
	stream->counts.last_end_ns = stream->counts.last_event_ns;
	end_request(stream, link, IO_LOST);
}

void stream_take(struct stream *stream, const struct event *event, uint32_t note)
{
	struct request **link = find(stream, event->request), *request = *link;
	int64_t time_ns = (int64_t)event->time_ns, *last_ns = &stream->counts.last_event_ns;

	if (event->request == stream->counts.lost_issue && event->kind != EVENT_PARTIAL &&
	    event->kind != EVENT_REQUEUE)
		stream->counts.lost_issue = 0;
	/* An audit speaks only of a request that was already there when it looked. */
	if (event->kind == EVENT_FREE && !(request && request->pending.issue_ns < time_ns))
		return;
	/*
	 * Times from different CPUs can arrive a little out of order. Making them rise strictly in
	 * the ring's order lets a replay, which has only the times, find the same order.
	 */
	*last_ns = time_ns > *last_ns ? time_ns : *last_ns + 1;
	if (stream->blind_until_ns == NOT_YET)
		stream->blind_until_ns = *last_ns + ORPHAN_GRACE_NS;
	if (event->kind == EVENT_ISSUE)
		take_issue(stream, link, event, note);
	else if (event->kind == EVENT_COMPLETE)
		take_completion(stream, link, event);
	else if (event->kind == EVENT_FREE)
		take_free(stream, link);
	else if (request && event->kind == EVENT_REQUEUE)
		request->requeued = true;
	else if (request)
		request->failed |= event->failed;
}

void stream_break(struct stream *stream, uint64_t dropped, uint64_t lost_issue, int64_t now_ns)
{
	count_lost(stream, dropped);
	if (dropped)
		stream->counts.lost_issue = lost_issue;
	stream->counts.last_break_ns = now_ns;
	stream->breaks++;
	stream->counts.doubtful = stream->window.pending;
	stream->blind_until_ns = NOT_YET;
}

void stream_set_space(struct stream *stream, uint16_t space)
{
	stream->space = space;
}

bool stream_renew(struct stream *stream)
{
	if (stream->window.pending || !renewable_renew(&stream->tables))
		return false;
	stream->spare = NULL;
	stream->pool_used = 0;
	return true;
}

void stream_sweep(struct stream *stream)
{
	renewable_sweep(&stream->tables);
}

void stream_flush(struct stream *stream, int64_t now_ns)
{
	if (now_ns <= stream->counts.last_event_ns)
		now_ns = stream->counts.last_event_ns + 1;
	while (stream->first_row < stream->next_row)
		hand_on_oldest(stream, now_ns);
}

static void visit_overdue(const struct stream *stream, struct window_pending *oldest,
			  int64_t now_ns, bool (*visit)(void *, uint64_t), void *context)
{
	for (struct window_pending *pending = oldest; pending;
	     pending = TAILQ_NEXT(pending, link)) {
		struct request *request = (struct request *)pending;
		int64_t age_ns = now_ns - pending->issue_ns;
		bool due = now_ns >= request->audit_ns || request->audited_breaks != stream->breaks;

		if (age_ns < FIRST_AUDIT_NS || (due && !visit(context, request->id)))
			return;
		if (!due)
			continue;
		request->audited_breaks = stream->breaks;
		request->audit_ns =
			now_ns + (age_ns < LONGEST_AUDIT_GAP_NS ? age_ns : LONGEST_AUDIT_GAP_NS);
	}
}

void stream_each_overdue(struct stream *stream, int64_t now_ns,
			 bool (*visit)(void *context, uint64_t request), void *context)
{
	if (stream->counts.lost_issue)
		visit(context, stream->counts.lost_issue);
	visit_overdue(stream, TAILQ_FIRST(&stream->window.transfers), now_ns, visit, context);
	visit_overdue(stream, TAILQ_FIRST(&stream->window.others), now_ns, visit, context);
}

const struct stream_counts *stream_counts(const struct stream *stream)
{
	return &stream->counts;
}

const struct window *stream_window(const struct stream *stream)
{
	return &stream->window;
}

struct ledger *stream_ledger(struct stream *stream)
{
	return &stream->ledger;
}

static void tell_waiting(struct stream *stream, const struct window_pending *pending,
			 int64_t now_ns)
{
	for (; pending && now_ns - pending->issue_ns >= SURELY_PENDING_NS;
	     pending = TAILQ_NEXT(pending, link)) {
		const struct request *request = (const struct request *)pending;

		if (pending->op != IO_DISCARD && !is_doubtful(stream, request))
			ledger_wait(&stream->ledger, &request->io, &request->note, now_ns);
	}
}

void stream_tell_waiting(struct stream *stream, int64_t now_ns)
{
	tell_waiting(stream, TAILQ_FIRST(&stream->window.transfers), now_ns);
	tell_waiting(stream, TAILQ_FIRST(&stream->window.others), now_ns);
}

uint16_t stream_threads(struct stream *stream, int64_t now_ns)
{
	return threads_active(&stream->threads, now_ns);
}

const struct io_histograms *stream_histograms(const struct stream *stream)
{
	return &stream->histograms;
}
