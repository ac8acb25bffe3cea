#include "agent/trace/monitor.h"

#include "agent/trace/assessment.h"
#include "agent/trace/queue.h"
#include "agent/trace/ring.h"
#include "agent/trace/seqlock.h"
#include "base/clock.h"
#include "client/blkcast.h"

_Static_assert(BOARD_SLOTS == MAX_RINGS, "a disk's slot is its ring's index");
_Static_assert((int)BLKCAST_FAST == VERDICT_FAST && (int)BLKCAST_SLOW == VERDICT_SLOW,
	       "one numbering");

#define BATCH_EVENTS 256
#define BATCHES_A_STEP 16 /* then the other disks get their turn */
#define MAX_AUDITS 1024

#define SWEEP_NS (50 * NS_PER_MS)

struct monitor {
	const struct helper *helper;
	struct board_file *board;
	uint32_t ring_index;
	struct ring ring;
	uint64_t drops_seen;
	struct stream *stream;
	struct assessor assessor;
	struct live_scorer scorer;
	uint32_t rows_dropped;
	int64_t next_sweep_ns;

	/* Shared with other threads. */
	_Atomic(struct forecaster *) offered, retired;
	_Atomic uint16_t space;
	atomic_bool busy_before, lasting;
	_Atomic int64_t thresholds_ns[THRESHOLD_CLASSES];
	struct queue outbox, audits;
	SEQLOCK_FOR(struct monitor_status, status);
};

static void on_row(void *context, const struct io *io, uint8_t said)
{
	struct monitor *monitor = context;
	struct io row = *io;

	if (monitor->assessor.forecaster)
		live_scorer_count(&monitor->scorer, forecaster_model(monitor->assessor.forecaster),
				  io, said);
	if (__builtin_add_overflow(row.lost, monitor->rows_dropped, &row.lost))
		row.lost = UINT32_MAX;
	/* A dropped row is two events. */
	if (queue_push(&monitor->outbox, &row))
		monitor->rows_dropped = 0;
	else if (__builtin_add_overflow(row.lost, 2, &monitor->rows_dropped))
		monitor->rows_dropped = UINT32_MAX;
}

static int start(struct monitor *monitor, const struct disk_paths *paths,
		 struct monitor_limits limits, struct error *err)
{
	monitor->stream = stream_new(limits.backlog, on_row, monitor);
	if (!monitor->stream || !queue_init(&monitor->outbox, sizeof(struct io), limits.outbox) ||
	    !queue_init(&monitor->audits, sizeof(uint64_t), MAX_AUDITS))
		return fail_no_memory(err);
	int fd = helper_open_ring(monitor->helper, &monitor->ring_index, err);
	if (fd < 0 || ring_open(&monitor->ring, fd, monitor->helper->ring_bytes, err) < 0)
		return -1;
	return monitor_route(monitor, paths, err);
}

struct monitor *monitor_new(const struct helper *helper, struct board_file *board,
			    const struct disk_paths *paths, struct monitor_limits limits,
			    struct error *err)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));

	if (!monitor) {
		(void)fail_no_memory(err);
		return NULL;
	}
	monitor->helper = helper;
	monitor->board = board;
	monitor->space = IO_SPACE_UNKNOWN;
	if (start(monitor, paths, limits, err) < 0) {
		monitor_free(monitor);
		return NULL;
	}
	return monitor;
}

void monitor_free(struct monitor *monitor)
{
	struct error ignored; /* it fails only if the helper has died, and the ring with it */

	if (!monitor)
		return;
	if (monitor->ring.bytes)
		helper_close_ring(monitor->helper, monitor->ring_index, &ignored);
	ring_close(&monitor->ring);
	stream_free(monitor->stream);
	forecaster_free(monitor->assessor.forecaster);
	forecaster_free(monitor->offered);
	forecaster_free(monitor->retired);
	queue_free(&monitor->outbox);
	queue_free(&monitor->audits);
	free(monitor);
}

static uint64_t read_drops(const struct monitor *monitor)
{
	return __atomic_load_n(&monitor->helper->losses[monitor->ring_index].events,
			       __ATOMIC_ACQUIRE);
}

static void note_drops(struct monitor *monitor, uint64_t drops)
{
	stream_break(monitor->stream, drops - monitor->drops_seen);
	monitor->drops_seen = drops;
}

/* Returns whether it reached the end of the ring. */
static bool drain(struct monitor *monitor)
{
	uint64_t drops_before = read_drops(monitor);
	struct event events[BATCH_EVENTS];

	for (int batch = 0; batch < BATCHES_A_STEP; batch++) {
		size_t count = ring_read(&monitor->ring, events, BATCH_EVENTS);

		for (const struct event *event = events; event < events + count; event++) {
			if (event->after_loss)
				note_drops(monitor, read_drops(monitor));
			stream_take(monitor->stream, event,
				    event->kind == EVENT_ISSUE
					    ? live_scorer_said_at(&monitor->scorer,
								  (int64_t)event->time_ns -
									  DEFAULT_DELAY_NS)
					    : 0);
		}
		if (count == BATCH_EVENTS)
			continue;
		/* Drops that no later event has announced came after all that was in the ring. */
		if (drops_before > monitor->drops_seen)
			note_drops(monitor, drops_before);
		return true;
	}
	return false;
}

static void adopt_offer(struct monitor *monitor)
{
	if (!atomic_load_explicit(&monitor->offered, memory_order_relaxed) || monitor->retired)
		return;
	struct forecaster *before = monitor->assessor.forecaster;
	monitor->assessor.forecaster = atomic_exchange(&monitor->offered, NULL);
	/* A score that stands beside the word "mobilenet" must not be the rule's. */
	if (before &&
	    !forecaster_model(before)->net != !forecaster_model(monitor->assessor.forecaster)->net)
		live_scorer_clear(&monitor->scorer);
	monitor->retired = before;
}

static void publish(struct monitor *monitor, const struct assessment *assessment,
		    struct assess_context now)
{
	const struct stream_counts *counts = stream_counts(monitor->stream);
	const struct forecaster *forecaster = monitor->assessor.forecaster;
	const struct latency_model *model = forecaster ? forecaster_model(forecaster) : NULL;
	struct board_verdict posted = {
		.state = assessment->verdict,
		.share = (unsigned)(assessment->share * BOARD_FULL_SHARE),
		.wait = (unsigned)(4 * window_log((float)assessment->wait_ns)),
		.lasting = now.lasting,
	};
	struct monitor_status status = {
		.completed = counts->completed,
		.errors = counts->errors,
		.untimed = counts->untimed,
		.lost = counts->lost,
		.discards = counts->discards,
		.oldest_pending_ns = assessment->oldest_pending_ns,
		.share = assessment->share,
		.pending = stream_window(monitor->stream)->pending,
		.threads = stream_threads(monitor->stream, now.now_ns),
		.space = atomic_load_explicit(&monitor->space, memory_order_relaxed),
		.verdict = assessment->verdict,
		.verdict_ns = now.now_ns,
		.threshold_ns = model ? model->threshold.typical_ns : 0,
		.forecaster = latency_model_kind(model),
		.kernels = model && model->net ? forecaster_kernels(forecaster) : NULL,
		.score = live_scorer_sum(&monitor->scorer),
		.totals = monitor->scorer.totals,
	};

	if (monitor->board)
		board_file_publish(monitor->board, monitor->ring_index, posted, status.threshold_ns,
				   now.now_ns);
	memcpy(status.bytes, counts->bytes, sizeof(status.bytes));
	seqlock_write(monitor->status, &status, sizeof(status));
	/* Scored from when a reader could first have seen it, not from when the work began. */
	live_scorer_publish(&monitor->scorer, assessment->said, clock_now_ns());
}

static bool queue_audit(void *context, uint64_t request)
{
	return queue_push(context, &request);
}

struct monitor_wakeup monitor_step(struct monitor *monitor)
{
	adopt_offer(monitor);
	stream_set_space(monitor->stream,
			 atomic_load_explicit(&monitor->space, memory_order_relaxed));
	struct assess_context now = {
		.now_ns = clock_now_ns(),
		.busy_before = monitor->busy_before,
		.lasting = monitor->lasting,
		.has_readers = monitor->board && monitor->board->has_readers,
	};
	now.caught_up = drain(monitor);
	struct assessment assessment = assess_disk(&monitor->assessor, monitor->stream, now);
	publish(monitor, &assessment, now);
	if (!now.caught_up)
		return (struct monitor_wakeup){MONITOR_AT_ONCE, -1};

	if (now.now_ns >= monitor->next_sweep_ns) {
		stream_each_overdue(monitor->stream, now.now_ns, queue_audit, &monitor->audits);
		monitor->next_sweep_ns = now.now_ns + SWEEP_NS;
	}
	if (assessment.poll_interval.wake_on_event)
		ring_arm(&monitor->ring);
	/* On a common beat, so that disks share their wake-ups. */
	int64_t next_ns = (now.now_ns / assessment.poll_interval.rest_ns + 1) *
			  assessment.poll_interval.rest_ns;
	return (struct monitor_wakeup){
		next_ns, assessment.poll_interval.wake_on_event ? monitor->ring.fd : -1};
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
	uint32_t lost;

	stream_flush(monitor->stream, clock_now_ns());
	if (__builtin_add_overflow(stream_counts(monitor->stream)->unreported,
				   monitor->rows_dropped, &lost))
		return UINT32_MAX;
	return lost;
}

struct monitor_status monitor_status(const struct monitor *monitor)
{
	struct monitor_status status;

	seqlock_read(monitor->status, &status, sizeof(status));
	return status;
}

const struct histogram *monitor_latencies(const struct monitor *monitor)
{
	return stream_latencies(monitor->stream);
}

bool monitor_threshold(const struct monitor *monitor, struct threshold *threshold)
{
	for (size_t i = COUNT_OF(monitor->thresholds_ns); i-- > 0;)
		threshold->by_class_ns[i] = monitor->thresholds_ns[i];
	return threshold->by_class_ns[THRESHOLD_CLASSES - 1] > 0;
}

uint32_t monitor_board_slot(const struct monitor *monitor)
{
	return monitor->ring_index;
}

void monitor_set_lasting(struct monitor *monitor, bool slow)
{
	monitor->lasting = slow;
}

void monitor_set_space(struct monitor *monitor, uint16_t space)
{
	monitor->space = space;
}

void monitor_set_busy_before(struct monitor *monitor, bool busy)
{
	monitor->busy_before = busy;
}

int monitor_route(struct monitor *monitor, const struct disk_paths *paths, struct error *err)
{
	return helper_route(monitor->helper, monitor->ring_index, paths, err);
}

int monitor_offer(struct monitor *monitor, const struct latency_model *model, struct error *err)
{
	struct forecaster *forecaster = forecaster_new(model, err);

	if (!forecaster)
		return -1;
	for (size_t i = 0; i < COUNT_OF(monitor->thresholds_ns); i++)
		monitor->thresholds_ns[i] = model->threshold.by_class_ns[i];
	forecaster_free(atomic_exchange(&monitor->offered, forecaster));
	return 0;
}

size_t monitor_take_rows(struct monitor *monitor, struct io *rows, size_t most)
{
	return queue_pop(&monitor->outbox, rows, most);
}

void monitor_housekeep(struct monitor *monitor)
{
	uint64_t requests[MAX_AUDITS];
	size_t count = queue_pop(&monitor->audits, requests, MAX_AUDITS);
	struct error ignored; /* a request that is not audited now is named again */

	forecaster_free(atomic_exchange(&monitor->retired, NULL));
	for (size_t i = 0; i < count; i++)
		if (helper_audit(monitor->helper, monitor->ring_index, requests[i], &ignored) < 0)
			break;
}
