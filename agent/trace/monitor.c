#include "agent/trace/monitor.h"

#include "agent/disk/controller.h"
#include "agent/trace/assessment.h"
#include "agent/trace/pace.h"
#include "agent/trace/queue.h"
#include "agent/trace/renewable.h"
#include "agent/trace/ring.h"
#include "agent/trace/seqlock.h"
#include "agent/trace/slicer.h"
#include "base/clock.h"
#include "client/blkcast.h"

_Static_assert(BOARD_SLOTS == MAX_RINGS, "a disk's slot is its ring's index");
_Static_assert((int)BLKCAST_FAST == VERDICT_FAST && (int)BLKCAST_SLOW == VERDICT_SLOW,
	       "one numbering");

#define BATCH_EVENTS 256
#define BATCHES_A_STEP 16 /* then the other disks get their turn */
#define MAX_AUDITS 1024
#define RANKED_A_STEP 32 /* reads, for the live score; on a busy disk they are a sample */
#define ALIGN_ATTEMPTS 4
#define RENEWAL_EVENTS 1024 /* fewer touch too little memory to be worth giving back */

#define SWEEP_NS (50 * NS_PER_MS)
#define ENDING_NS (10 * NS_PER_MS)

struct monitor {
	const struct helper *helper;
	struct readers *readers;
	struct ring ring;
	uint64_t drops_seen;
	struct stream *stream;
	struct forecaster *forecaster; /* NULL until the disk is calibrated */
	struct board_report report;    /* the last, with the totals of the window's own counters */
	struct live_scorer scorer;
	struct live_dodging dodging;
	struct dodging_score dodged;
	uint32_t reads_in_step, rank_every;
	int64_t next_score_ns;
	uint32_t rows_dropped;
	int64_t next_sweep_ns;
	struct silence silence;
	struct pace pace;
	uint64_t events, events_at_stream_renewal, events_at_outbox_renewal;

	/* Shared with other threads. */
	_Atomic(struct forecaster *) offered, retired;
	_Atomic uint16_t space;
	atomic_bool lasting;
	_Atomic(const char *) fault;
	_Atomic int64_t audited_ns, empty_ns, unseen_ns; /* see struct silence_evidence */
	struct queue outbox, audits;
	struct renewable outbox_rows;
	struct slicer slicer;
	SEQLOCK_FOR(struct monitor_status, status);
};

/* What had been said when an I/O was issued. */
union note {
	struct {
		uint8_t said;
		struct read_ranks ranks;
	};
	uint32_t bits;
};

static uint32_t at_most_32_bits(uint64_t count)
{
	return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

static void on_row(void *context, const struct io *io, uint32_t bits)
{
	struct monitor *monitor = context;
	union note note = {.bits = bits};
	struct io *row = queue_back(&monitor->outbox);
	uint64_t lost = (uint64_t)io->lost + monitor->rows_dropped;

	if (note.ranks.published && io->outcome == IO_OK)
		live_dodging_count(
			&monitor->dodging, note.ranks,
			lateness_of(io->latency_ns,
				    profile_usual_ns(&stream_window(monitor->stream)->profile,
						     IO_READ, io->bytes)),
			io->issue_ns);
	if (monitor->forecaster)
		live_scorer_count(&monitor->scorer, forecaster_model(monitor->forecaster), io,
				  note.said);
	if (row) {
		*row = *io;
		row->lost = at_most_32_bits(lost);
		queue_commit(&monitor->outbox);
	}
	/* A dropped row is two events. */
	monitor->rows_dropped = row ? 0 : at_most_32_bits(lost + 2);
}

static int start(struct monitor *monitor, const struct disk_paths *paths,
		 struct monitor_limits limits, struct error *err)
{
	monitor->stream = stream_new(limits.backlog, on_row, monitor);
	if (!monitor->stream ||
	    !renewable_init(&monitor->outbox_rows, limits.outbox * sizeof(struct io)) ||
	    !queue_init(&monitor->audits, sizeof(uint64_t), MAX_AUDITS) ||
	    !slicer_init(&monitor->slicer, monitor->stream))
		return fail_no_memory(err);
	monitor->outbox =
		(struct queue){monitor->outbox_rows.memory, sizeof(struct io), limits.outbox};
	if (ring_open(&monitor->ring, monitor->helper, limits.large_rings, err) < 0)
		return -1;
	if (monitor->readers &&
	    board_file_reserve(&monitor->readers->board, monitor->ring.index, err) < 0)
		return -1;
	if (monitor_route(monitor, paths, err) < 0)
		return -1;
	stream_begin(monitor->stream, clock_now_ns());
	return 0;
}

struct monitor *monitor_new(const struct helper *helper, struct readers *readers,
			    const struct disk_paths *paths, struct monitor_limits limits,
			    struct error *err)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));

	if (!monitor) {
		(void)fail_no_memory(err);
		return NULL;
	}
	monitor->helper = helper;
	monitor->readers = readers;
	monitor->space = IO_SPACE_UNKNOWN;
	monitor->rank_every = 1;
	if (start(monitor, paths, limits, err) < 0) {
		monitor_free(monitor);
		return NULL;
	}
	return monitor;
}

void monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return;
	ring_close(&monitor->ring);
	stream_free(monitor->stream);
	forecaster_free(monitor->forecaster);
	forecaster_free(monitor->offered);
	forecaster_free(monitor->retired);
	renewable_free(&monitor->outbox_rows);
	queue_free(&monitor->audits);
	slicer_free(&monitor->slicer);
	free(monitor);
}

static void note_drops(struct monitor *monitor, uint64_t drops)
{
	stream_break(monitor->stream, drops - monitor->drops_seen, ring_lost_issue(&monitor->ring),
		     clock_now_ns());
	monitor->drops_seen = drops;
}

static const struct head *head_of(const struct monitor *monitor)
{
	return monitor->forecaster ? latency_model_head(forecaster_model(monitor->forecaster))
				   : NULL;
}

/* As a reader would have worked it out from the last report, by the head and by the rule. */
static void estimate_read(const struct monitor *monitor, uint32_t bytes, int64_t now_ns,
			  float slowdowns[2])
{
	const struct snapshot *snapshot = &monitor->report.snapshot;
	struct estimate_query query = {now_ns, (float)bytes,
				       estimate_usual_ns(snapshot->usual_ns, bytes)};
	struct disk_now disk;

	blkcast_estimate_disk(&disk, snapshot, &stream_window(monitor->stream)->counters, now_ns);
	slowdowns[0] =
		blkcast_estimate_ns(head_of(monitor), snapshot, &disk, &query) / query.usual_ns;
	slowdowns[1] = blkcast_estimate_ns(NULL, snapshot, &disk, &query) / query.usual_ns;
}

static union note note_for(struct monitor *monitor, const struct event *issue)
{
	int64_t now_ns = (int64_t)issue->time_ns;
	union note note = {.bits = 0};
	float slowdowns[2];

	note.said = live_scorer_said_at(&monitor->scorer, now_ns - DEFAULT_DELAY_NS);
	if (issue->op == IO_READ && ++monitor->reads_in_step % monitor->rank_every == 0 &&
	    monitor->report.has_snapshot && monitor->report.reads_seen) {
		estimate_read(monitor, issue->bytes, now_ns, slowdowns);
		note.ranks = (struct read_ranks){live_dodging_rank(slowdowns[0]),
						 live_dodging_rank(slowdowns[1])};
	}
	return note;
}

/* Returns whether it reached the end of the ring. */
static bool drain(struct monitor *monitor)
{
	uint64_t drops_before = ring_lost_events(&monitor->ring);
	const struct ledger *ledger = stream_ledger(monitor->stream);
	struct event events[BATCH_EVENTS];

	for (int batch = 0; batch < BATCHES_A_STEP; batch++) {
		size_t count = ring_read(&monitor->ring, events, BATCH_EVENTS);

		stream_prefetch(monitor->stream, events, count);
		for (const struct event *event = events; event < events + count; event++) {
			if (event->after_loss)
				note_drops(monitor, ring_lost_events(&monitor->ring));
			if (ledger_is_due(ledger, (int64_t)event->time_ns))
				slicer_advance(&monitor->slicer, (int64_t)event->time_ns,
					       &monitor->silence);
			stream_take(monitor->stream, event,
				    event->kind == EVENT_ISSUE ? note_for(monitor, event).bits : 0);
		}
		monitor->events += count;
		if (count == BATCH_EVENTS)
			continue;
		/* Drops that no later event has announced came after all that was in the ring. */
		if (drops_before > monitor->drops_seen)
			note_drops(monitor, drops_before);
		return true;
	}
	return false;
}

/*
 * Drains the ring, and finds the probes' totals for the same events: those that stood both before
 * and after. If they never stand still, they are off by the few events of one short drain.
 */
static bool drain_to_totals(struct monitor *monitor, struct counter_totals *totals)
{
	const struct disk_counters *counters = &monitor->readers->counters[monitor->ring.index];

	*totals = counters_totals(counters);
	for (int attempt = 0; attempt < ALIGN_ATTEMPTS; attempt++) {
		struct counter_totals before = *totals;

		if (!drain(monitor))
			return false;
		*totals = counters_totals(counters);
		if (memcmp(&before, totals, sizeof(before)) == 0)
			break;
	}
	return true;
}

static void adopt_offer(struct monitor *monitor, int64_t now_ns)
{
	if (!atomic_load_explicit(&monitor->offered, memory_order_relaxed) || monitor->retired)
		return;
	struct forecaster *before = monitor->forecaster;
	monitor->forecaster = atomic_exchange(&monitor->offered, NULL);
	/* A score that stands beside the word "mobilenet" must not be the rule's. */
	if (before &&
	    !forecaster_model(before)->net != !forecaster_model(monitor->forecaster)->net) {
		live_scorer_clear(&monitor->scorer);
		memset(&monitor->dodging, 0, sizeof(monitor->dodging));
		monitor->next_score_ns = 0;
	}
	monitor->retired = before;
	stream_ledger(monitor->stream)->threshold =
		forecaster_model(monitor->forecaster)->threshold;
	monitor->report.head_id = head_of(monitor) ? (uint64_t)now_ns : 0;
	if (monitor->readers && head_of(monitor))
		board_put_head(&monitor->readers->board.board->slots[monitor->ring.index],
			       head_of(monitor), monitor->report.head_id);
}

static void publish_status(struct monitor *monitor, const struct assessment *assessment)
{
	const struct board_report *report = &monitor->report;
	const struct stream_counts *counts = stream_counts(monitor->stream);
	const struct forecaster *forecaster = monitor->forecaster;
	const struct latency_model *model = forecaster ? forecaster_model(forecaster) : NULL;
	float usual_ns = report->snapshot.usual_ns[report->read_class], slowdowns[2];

	estimate_read(monitor, 4096U << report->read_class, report->snapshot.time_ns, slowdowns);
	if (report->time_ns >= monitor->next_score_ns) {
		monitor->dodged = live_dodging_score(&monitor->dodging);
		monitor->next_score_ns = report->time_ns + BOARD_HEARTBEAT_NS;
	}
	float expected_ns = board_expected_ns(report, usual_ns, report->slow_ns,
					      report->has_snapshot ? usual_ns * slowdowns[0] : 0);
	struct monitor_status status = {
		.completed = counts->completed,
		.errors = counts->errors,
		.untimed = counts->untimed,
		.lost = counts->lost,
		.oldest_pending_ns = assessment->oldest_pending_ns,
		.oldest_flush_ns = assessment->oldest_flush_ns,
		.unresponsive = monitor->silence.unresponsive,
		.unresponsive_ns = report->time_ns - monitor->silence.since_ns,
		.last_success_ns = counts->last_success_ns,
		.last_failure_ns = counts->last_failure_ns,
		.needs_count = monitor->silence.needs_count,
		.expected_ns = expected_ns > 0 && (report->reads_seen || board_is_avoided(report))
				       ? expected_ns
				       : NAN,
		.share = estimate_share(expected_ns, report->slow_ns),
		.pending = stream_window(monitor->stream)->pending,
		.threads = stream_threads(monitor->stream, report->time_ns),
		.space = atomic_load_explicit(&monitor->space, memory_order_relaxed),
		.verdict = report->state,
		.verdict_ns = report->time_ns,
		.threshold_ns = report->threshold_ns,
		.forecaster = latency_model_kind(model),
		.kernels = model && model->net ? forecaster_kernels(forecaster) : NULL,
		.score = live_scorer_sum(&monitor->scorer),
		.dodged = monitor->dodged,
		.totals = monitor->scorer.totals,
	};

	memcpy(status.bytes, counts->bytes, sizeof(status.bytes));
	seqlock_write(monitor->status, &status, sizeof(status));
}

static struct assessment look(struct monitor *monitor, struct assess_context *now)
{
	uint64_t counters_id = monitor->readers ? monitor->readers->counting_id : 0;
	struct counter_totals totals = {{0}};
	/* Before the drain, which then has the answers of that audit. */
	struct silence_evidence evidence = {monitor->fault, monitor->audited_ns, monitor->empty_ns,
					    monitor->unseen_ns};

	monitor->reads_in_step = 0;
	now->caught_up = counters_id ? drain_to_totals(monitor, &totals) : drain(monitor);
	monitor->rank_every = 1 + monitor->reads_in_step / RANKED_A_STEP;
	adopt_offer(monitor, now->now_ns);
	silence_update(&monitor->silence, stream_counts(monitor->stream), evidence, now->now_ns,
		       now->caught_up);
	now->silence = monitor->silence;
	if (now->caught_up)
		slicer_advance(&monitor->slicer, now->now_ns, &monitor->silence);
	struct assessment assessment =
		assess_disk(&monitor->report, monitor->forecaster, monitor->stream, *now);
	if (monitor->readers) {
		struct board_report posted = monitor->report;

		posted.counters_id = now->caught_up ? counters_id : 0;
		posted.snapshot.totals = totals;
		board_file_publish(&monitor->readers->board, monitor->ring.index, &posted);
	}
	/* Scored from when a reader could first have seen it, not from when the work began. */
	live_scorer_publish(&monitor->scorer, assessment.said, clock_now_ns());
	publish_status(monitor, &assessment);
	return assessment;
}

static bool queue_audit(void *context, uint64_t request)
{
	return queue_push(context, &request);
}

static void fit_memory(struct monitor *monitor, int64_t now_ns)
{
	ring_want_large(&monitor->ring, pace_is_busy(&monitor->pace, now_ns));
	if (!pace_is_idle(&monitor->pace, now_ns))
		return;
	if (monitor->events - monitor->events_at_stream_renewal >= RENEWAL_EVENTS &&
	    stream_renew(monitor->stream))
		monitor->events_at_stream_renewal = monitor->events;
	if (monitor->events - monitor->events_at_outbox_renewal >= RENEWAL_EVENTS &&
	    queue_is_empty(&monitor->outbox) && renewable_renew(&monitor->outbox_rows)) {
		monitor->outbox.items = monitor->outbox_rows.memory;
		monitor->events_at_outbox_renewal = monitor->events;
	}
}

struct monitor_wakeup monitor_step(struct monitor *monitor)
{
	stream_set_space(monitor->stream,
			 atomic_load_explicit(&monitor->space, memory_order_relaxed));
	struct assess_context now = {
		.now_ns = clock_now_ns(),
		.lasting = monitor->lasting,
	};
	uint64_t events_before = monitor->events;
	struct assessment assessment = look(monitor, &now);
	pace_add(&monitor->pace, monitor->events - events_before, now.now_ns);
	fit_memory(monitor, now.now_ns);
	if (!now.caught_up)
		return (struct monitor_wakeup){MONITOR_AT_ONCE, -1};

	if (now.now_ns >= monitor->next_sweep_ns) {
		stream_each_overdue(monitor->stream, now.now_ns, queue_audit, &monitor->audits);
		monitor->next_sweep_ns = now.now_ns + SWEEP_NS;
	}
	if (assessment.poll_interval.wake_on_event && !ring_arm(&monitor->ring))
		assessment.poll_interval = (struct poll_interval){POLL_SLOW_NS, false};
	/* On a common beat, so that disks share their wake-ups. */
	int64_t next_ns = (now.now_ns / assessment.poll_interval.rest_ns + 1) *
			  assessment.poll_interval.rest_ns;
	return (struct monitor_wakeup){
		next_ns, assessment.poll_interval.wake_on_event ? monitor->ring.doorbell : -1};
}

const struct window *monitor_window(const struct monitor *monitor)
{
	return stream_window(monitor->stream);
}

int64_t monitor_last_event_ns(const struct monitor *monitor)
{
	return stream_counts(monitor->stream)->last_event_ns;
}

uint32_t monitor_flush(struct monitor *monitor)
{
	stream_flush(monitor->stream, clock_now_ns());
	return at_most_32_bits((uint64_t)stream_counts(monitor->stream)->unreported +
			       monitor->rows_dropped);
}

struct monitor_status monitor_status(const struct monitor *monitor)
{
	struct monitor_status status;

	seqlock_read(monitor->status, &status, sizeof(status));
	return status;
}

const struct io_histograms *monitor_histograms(const struct monitor *monitor)
{
	return stream_histograms(monitor->stream);
}

uint32_t monitor_board_slot(const struct monitor *monitor)
{
	return monitor->ring.index;
}

void monitor_set_lasting(struct monitor *monitor, bool slow)
{
	monitor->lasting = slow;
}

void monitor_set_space(struct monitor *monitor, uint16_t space)
{
	monitor->space = space;
}

void monitor_set_fault(struct monitor *monitor, const char *fault)
{
	monitor->fault = fault;
}

int monitor_route(struct monitor *monitor, const struct disk_paths *paths, struct error *err)
{
	return helper_route(monitor->helper, monitor->ring.index, paths, err);
}

int monitor_offer(struct monitor *monitor, const struct latency_model *model, struct error *err)
{
	struct forecaster *forecaster = forecaster_new(model, err);

	if (!forecaster)
		return -1;
	forecaster_free(atomic_exchange(&monitor->offered, forecaster));
	return 0;
}

const struct slice *monitor_next_slice(const struct monitor *monitor)
{
	return slicer_next(&monitor->slicer);
}

void monitor_drop_slice(struct monitor *monitor)
{
	slicer_drop(&monitor->slicer);
}

void monitor_set_prices(struct monitor *monitor, const struct prices *prices)
{
	slicer_set_prices(&monitor->slicer, prices);
}

size_t monitor_take_rows(struct monitor *monitor, struct io *rows, size_t most)
{
	return queue_pop(&monitor->outbox, rows, most);
}

static void count_in_flight(struct monitor *monitor, const char *name)
{
	struct monitor_status status = monitor_status(monitor);
	int64_t now_ns = clock_now_ns();
	bool stepped = status.verdict_ns != 0;

	/* A disk that is ending I/O is not silent. */
	if (stepped && (!status.needs_count || now_ns - status.last_success_ns < ENDING_NS))
		return;
	uint64_t requests = controller_in_flight(name);
	if (requests == 0)
		monitor->empty_ns = now_ns;
	else if (requests > status.pending)
		monitor->unseen_ns = now_ns;
}

void monitor_audit(struct monitor *monitor, const char *name)
{
	uint64_t requests[MAX_AUDITS];
	int64_t now_ns = clock_now_ns();
	size_t count = queue_pop(&monitor->audits, requests, MAX_AUDITS);
	struct error ignored; /* a request that is not audited now is named again */

	forecaster_free(atomic_exchange(&monitor->retired, NULL));
	stream_sweep(monitor->stream);
	renewable_sweep(&monitor->outbox_rows);
	count_in_flight(monitor, name);
	if (helper_audit(monitor->helper, monitor->ring.index, requests, count, &ignored) == 0 &&
	    count)
		monitor->audited_ns = now_ns;
}
