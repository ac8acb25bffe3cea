#include "model/latency/window.h"

#include <string.h>

#include "base/units.h"

#define QUIET_NS (5 * NS_PER_MS) /* a pause in arrivals that ends a burst */

/* Each running mean of log latency spans about this many completions. */
static const uint64_t average_spans[WINDOW_AVERAGES] = {16, 128, 1024};

void window_init(struct window *window)
{
	memset(window, 0, sizeof(*window));
	TAILQ_INIT(&window->transfers);
	TAILQ_INIT(&window->others);
	window->space = IO_SPACE_UNKNOWN;
}

static void note_issue(struct window *window, const struct io *io)
{
	struct window_past *past = &window->past;
	struct window_totals *totals = &past->totals;
	bool first = totals->ios == 0, after_quiet = io->issue_ns - totals->at_ns > QUIET_NS;

	totals->at_ns = io->issue_ns;
	if (first || window->pending == 0)
		past->busy_since = *totals;
	if (first || after_quiet)
		past->burst_since = *totals;
	if (totals->ios % WINDOW_MARK_EVERY == 0)
		past->marks[totals->ios / WINDOW_MARK_EVERY % WINDOW_MARKS] = *totals;
	past->issued[totals->ios++ % WINDOW_DEPTH] =
		(struct window_issued){io->issue_ns, io->bytes, io->op, true};
	totals->read_bytes += io->op == IO_READ ? io->bytes : 0;
	totals->write_bytes += io->op == IO_WRITE ? io->bytes : 0;
}

static void count_issue(struct window *window, struct window_pending *pending)
{
	*counters_next_issue(&window->counters) = (uint64_t)pending->issue_ns;
	window->counters.issued[pending->op] += counters_amount(1, pending->bytes);
	window->last_issue_ns = pending->issue_ns;
	if (pending->op == IO_WRITE)
		cycles_write(&window->cycles, pending->bytes, pending->issue_ns);
	uint32_t reads =
		pending->pending_at_issue - window->pending_others - window->pending_writes;
	if ((pending->op == IO_WRITE ? window->pending_writes : reads) == 0)
		pending->pause_ns = (float)(pending->issue_ns - window->last_event_ns[pending->op]);
	window->last_event_ns[pending->op] = pending->issue_ns;
	pending->written_bytes = window->cycles.written_bytes;
	pending->work_at_issue =
		queue_work((float)(pending->pending_at_issue - window->pending_others),
			   (float)window->pending_bytes);
}

void window_issue(struct window *window, struct window_pending *pending, const struct io *io)
{
	if (io->lost)
		memset(&window->past, 0, sizeof(window->past));
	note_issue(window, io);
	*pending = (struct window_pending){
		.issue_ns = io->issue_ns,
		.ordinal = window->next_ordinal++,
		.bytes = io->bytes,
		.pending_at_issue = window->pending++,
		.op = io->op,
	};
	window->threads = io->threads;
	window->space = io->space;
	if (!io_moves_data(io)) {
		TAILQ_INSERT_TAIL(&window->others, pending, link);
		window->pending_others++;
		return;
	}
	count_issue(window, pending);
	TAILQ_INSERT_TAIL(&window->transfers, pending, link);
	window->pending_bytes += io->bytes;
	if (io->op == IO_WRITE) {
		window->pending_writes++;
		window->pending_write_bytes += io->bytes;
	}
}

static void note_completion(struct window *window, const struct window_pending *pending,
			    int64_t end_ns)
{
	struct window_past *past = &window->past;
	int64_t latency_ns = end_ns - pending->issue_ns;
	float log_latency = window_log((float)latency_ns * 1e-3F);

	profile_add(&window->profile,
		    (struct profile_io){pending->op, pending->bytes, pending->work_at_issue,
					pending->pause_ns},
		    latency_ns);
	cycles_complete(&window->cycles, pending->op, pending->issue_ns, pending->written_bytes,
			end_ns, profile_usual_ns(&window->profile, pending->op, pending->bytes));
	past->completed[past->completions++ % WINDOW_DEPTH] = (struct window_completed){
		.end_ns = end_ns,
		.latency_ns = latency_ns,
		.bytes = pending->bytes,
		.pending_at_issue = pending->pending_at_issue,
		.pending_at_end = window->pending,
		.op = pending->op,
	};
	for (size_t i = 0; i < WINDOW_AVERAGES; i++) {
		uint64_t span =
			past->completions < average_spans[i] ? past->completions : average_spans[i];

		past->mean_log_latency[i] +=
			(log_latency - past->mean_log_latency[i]) / (float)span;
	}
}

void window_end(struct window *window, struct window_pending *pending, int64_t end_ns,
		enum io_outcome outcome)
{
	struct window_past *past = &window->past;
	uint64_t back = window->next_ordinal - 1 - pending->ordinal;

	if (back < WINDOW_DEPTH && back < past->totals.ios)
		past->issued[(past->totals.ios - 1 - back) % WINDOW_DEPTH].in_flight = false;
	window->pending--;
	if (pending->op > IO_WRITE) {
		TAILQ_REMOVE(&window->others, pending, link);
		window->pending_others--;
		return;
	}
	TAILQ_REMOVE(&window->transfers, pending, link);
	*counters_next_completion(&window->counters) = (uint64_t)end_ns;
	window->counters.ended[pending->op] += counters_amount(1, pending->bytes);
	window->last_completion_ns = window->last_event_ns[pending->op] = end_ns;
	window->pending_bytes -= pending->bytes;
	if (pending->op == IO_WRITE) {
		window->pending_writes--;
		window->pending_write_bytes -= pending->bytes;
	}
	/* A quick failure is not a fast I/O. */
	if (outcome == IO_OK)
		note_completion(window, pending, end_ns);
	else if (outcome == IO_ERROR && pending->op == IO_READ)
		profile_add_failed_read(&window->profile, end_ns - pending->issue_ns);
}
