#include "agent/trace/silence.h"
#include "tests/support/support.h"

#define BACKLOG 8

static struct stream *stream;
static const struct stream_counts *counts;
static const struct window *window;
static struct io rows[64];
static size_t row_count;

static void keep_row(void *context, const struct io *io, uint32_t note)
{
	rows[row_count++ % COUNT_OF(rows)] = *io;
}

static void open_stream(void)
{
	stream = stream_new(BACKLOG, keep_row, NULL);
	counts = stream_counts(stream);
	window = stream_window(stream);
}

TestSuite(stream, .init = open_stream);

#define SEND(what, at_ns, id, ...)                                                               \
	stream_take(                                                                             \
		stream,                                                                          \
		&(struct event){                                                                 \
			.time_ns = (at_ns), .request = (id), .kind = EVENT_##what, __VA_ARGS__}, \
		0)

Test(stream, rows_come_in_issue_order)
{
	SEND(ISSUE, 100, 1, .bytes = 4096, .tid = 7);
	SEND(ISSUE, 200, 2, .bytes = 512, .op = IO_WRITE, .tid = 8);
	SEND(COMPLETE, 300, 2, .bytes = 512, .op = IO_WRITE);
	cr_assert(row_count == 0 && window->pending == 1);
	SEND(COMPLETE, 900, 1, .bytes = 4096);
	cr_assert(row_count == 2 && counts->completed == 2 && window->pending == 0);
	cr_assert(rows[0].latency_ns == 800 && rows[0].tid == 7 && rows[1].latency_ns == 100 &&
		  rows[1].threads == 2);
}

Test(stream, pieces_and_requeues_are_one_io)
{
	SEND(ISSUE, 100, 1, .bytes = 8192, .tid = 7);
	SEND(PARTIAL, 200, 1, .bytes = 4096);
	SEND(REQUEUE, 300, 1, .bytes = 0);
	SEND(ISSUE, 400, 1, .bytes = 4096, .tid = 9);
	cr_assert(window->pending == 1 && counts->completed == 0);
	SEND(COMPLETE, 500, 1, .bytes = 4096);
	cr_assert(row_count == 1 && counts->completed == 1 && counts->untimed == 0 &&
		  counts->lost == 0);
	cr_assert(rows[0].latency_ns == 400 && rows[0].bytes == 8192 && rows[0].tid == 7 &&
		  rows[0].outcome == IO_OK);
}

Test(stream, a_flush_sequence_is_one_write_and_one_flush)
{
	SEND(ISSUE, 100, 1, .bytes = 4096, .op = IO_WRITE);
	SEND(COMPLETE, 200, 1, .bytes = 4096, .op = IO_WRITE);
	SEND(ISSUE, 300, 2, .op = IO_FLUSH);
	SEND(COMPLETE, 400, 2, .op = IO_FLUSH);
	SEND(COMPLETE, 500, 1, .op = IO_WRITE);
	SEND(COMPLETE, 5 * NS_PER_S, 3, .op = IO_WRITE); /* an empty flush, never issued */
	cr_assert(row_count == 2 && counts->completed == 1 && counts->lost == 0 &&
		  window->pending == 0);
	cr_assert(rows[1].op == IO_FLUSH && rows[1].outcome == IO_OK &&
		  window->past.completions == 1);
}

Test(stream, neither_a_failure_nor_a_failover_is_a_fast_read)
{
	SEND(ISSUE, 100, 1, .bytes = 4096);
	SEND(COMPLETE, 110, 1, .bytes = 4096, .failed = 1);
	SEND(ISSUE, 200, 1, .bytes = 4096);
	SEND(PARTIAL, 210, 1, .bytes = 512, .failed = 1);
	SEND(COMPLETE, 220, 1, .bytes = 3584);
	SEND(ISSUE, 300, 1, .bytes = 4096);
	SEND(COMPLETE, 310, 1, .bytes = 0);
	cr_assert(rows[0].outcome == IO_ERROR && rows[1].outcome == IO_ERROR &&
		  rows[2].outcome == IO_FAILOVER);
	cr_assert(counts->completed == 2 && counts->errors == 2 && window->pending == 0 &&
		  window->past.completions == 0);
}

Test(stream, a_write_that_scsi_retries_and_then_fails_is_one_error)
{
	SEND(ISSUE, 100, 1, .bytes = 4096, .op = IO_WRITE);
	SEND(PARTIAL, 200, 1, .op = IO_WRITE);
	SEND(REQUEUE, 210, 1, .op = IO_WRITE);
	SEND(ISSUE, 300, 1, .bytes = 4096, .op = IO_WRITE);
	SEND(PARTIAL, 400, 1, .op = IO_WRITE);
	SEND(COMPLETE, 410, 1, .bytes = 4096, .op = IO_WRITE, .failed = 1);
	SEND(COMPLETE, 420, 1, .op = IO_WRITE, .failed = 1); /* the end of its flush sequence */
	cr_assert(row_count == 1 && rows[0].outcome == IO_ERROR && rows[0].latency_ns == 310);
	cr_assert(counts->completed == 1 && counts->errors == 1 && counts->untimed == 0);
}

Test(stream, a_failed_flush_is_one_error_however_many_asked_and_a_failed_discard_is_none)
{
	SEND(ISSUE, 100, 1, .op = IO_FLUSH);
	SEND(COMPLETE, 200, 1, .op = IO_FLUSH, .failed = 1);
	SEND(COMPLETE, 210, 2, .op = IO_WRITE, .failed = 1);
	SEND(COMPLETE, 220, 3, .op = IO_WRITE, .failed = 1);
	SEND(ISSUE, 300, 2, .bytes = 4096, .op = IO_DISCARD);
	SEND(COMPLETE, 400, 2, .bytes = 4096, .op = IO_DISCARD, .failed = 1);
	cr_assert(row_count == 2 && rows[0].outcome == IO_ERROR);
	cr_assert(counts->completed == 0 && counts->errors == 1 && counts->lost == 0);
}

Test(stream, times_from_other_cpus_never_run_backwards)
{
	SEND(ISSUE, 1000, 1, .bytes = 512);
	SEND(ISSUE, 990, 2, .bytes = 512);
	SEND(COMPLETE, 995, 2, .bytes = 512);
	SEND(COMPLETE, 2000, 1, .bytes = 512);
	cr_assert(rows[1].issue_ns == 1001 && rows[1].latency_ns == 1);
}

Test(stream, a_missed_completion_is_counted_but_not_timed)
{
	SEND(ISSUE, 100, 1, .bytes = 512);
	SEND(ISSUE, 900, 1, .bytes = 512);
	SEND(FREE, 800, 1, .bytes = 0); /* it looked before the second issue */
	cr_assert(window->pending == 1 && counts->untimed == 1);
	SEND(FREE, 2000, 1, .bytes = 0);
	cr_assert(window->pending == 0 && counts->completed == 2 && counts->untimed == 2 &&
		  window->past.completions == 0);
	cr_assert(rows[0].outcome == IO_LOST && rows[1].outcome == IO_LOST);
}

Test(stream, a_missed_issue_is_a_loss_except_just_after_the_start)
{
	SEND(COMPLETE, 100, 1, .bytes = 512);
	cr_assert(counts->completed == 1 && counts->lost == 0);
	SEND(COMPLETE, 2 * NS_PER_S, 1, .bytes = 512);
	cr_assert(counts->completed == 2 && counts->lost == 1);
}

Test(stream, after_dropped_events_no_latency_is_trusted_and_the_next_row_says_so)
{
	SEND(ISSUE, 100, 1, .bytes = 512);
	SEND(ISSUE, 200, 2, .bytes = 512);
	stream_break(stream, 40, 0, 300);
	cr_assert(counts->lost == 40 && counts->doubtful == 2 && window->pending == 2);
	SEND(COMPLETE, 9000, 1, .bytes = 512);
	SEND(ISSUE, 9100, 2, .bytes = 512);
	SEND(COMPLETE, 9200, 2, .bytes = 512);
	cr_assert(counts->doubtful == 0 && window->pending == 0 && window->past.completions == 1);
	cr_assert(rows[0].outcome == IO_LOST && rows[1].outcome == IO_LOST && rows[2].lost == 40 &&
		  rows[2].outcome == IO_OK);
}

static bool count_suspect(void *context, uint64_t request)
{
	++*(int *)context;
	return true;
}

Test(stream, a_stuck_io_stays_pending_and_holds_up_no_other)
{
	int audits = 0;

	SEND(ISSUE, 100, 1, .bytes = 512);
	for (uint64_t i = 1; i <= 20; i++) {
		SEND(ISSUE, 1000 * i, 2, .bytes = 512);
		SEND(COMPLETE, 1000 * i + 10, 2, .bytes = 512);
	}
	cr_assert(row_count == 21 && rows[0].outcome == IO_UNFINISHED &&
		  rows[0].latency_ns == 1000 * BACKLOG - 100);
	for (int64_t now_ns = 0; now_ns < 30 * NS_PER_S; now_ns += 10 * NS_PER_MS)
		stream_each_overdue(stream, now_ns, count_suspect, &audits);
	cr_assert(window->pending == 1 && audits > 10 && audits < 30, "%d audits", audits);
	SEND(COMPLETE, 30 * NS_PER_S + 100, 1, .bytes = 512);
	cr_assert_eq(window_completed(window, 0)->latency_ns, 30 * NS_PER_S);
}

Test(stream, ios_that_all_take_long_are_not_audited)
{
	int audits = 0;

	SEND(ISSUE, 100, 1, .bytes = 512);
	SEND(COMPLETE, 128 * NS_PER_MS, 1, .bytes = 512);
	SEND(ISSUE, 129 * NS_PER_MS, 1, .bytes = 512);
	stream_each_overdue(stream, 257 * NS_PER_MS, count_suspect, &audits);
	cr_assert_eq(audits, 0);
	stream_each_overdue(stream, 500 * NS_PER_MS, count_suspect, &audits);
	cr_assert_eq(audits, 1);
}

static struct silence silence_at(int64_t now_ns, struct silence_evidence evidence)
{
	struct silence silence = {0};

	silence_update(&silence, counts, evidence, now_ns, true);
	return silence;
}

Test(stream, requests_that_outlast_a_break_and_their_audits_have_hung)
{
	const struct silence_evidence early = {.audited_ns = 1100 * NS_PER_MS,
					       .empty_ns = 2 * NS_PER_S},
				      late = {.audited_ns = 3 * NS_PER_S, .empty_ns = 2 * NS_PER_S};
	int audits = 0;

	SEND(ISSUE, 100, 2, .bytes = 512);
	stream_break(stream, 40, 4, NS_PER_S);
	stream_each_overdue(stream, NS_PER_S, count_suspect, &audits);
	cr_assert_eq(audits, 2);
	cr_assert(silence_at(4 * NS_PER_S, early).in_doubt &&
		  !silence_at(4 * NS_PER_S, early).unresponsive);
	cr_assert_str_eq(silence_at(4 * NS_PER_S, late).unresponsive, "hung");
	cr_assert_eq(silence_at(4 * NS_PER_S, late).hung_ns, 3 * NS_PER_S);
	SEND(FREE, 1200 * NS_PER_MS, 2, .bytes = 0);
	cr_assert_str_eq(silence_at(4 * NS_PER_S, late).unresponsive, "hung");
	SEND(FREE, 1300 * NS_PER_MS, 4, .bytes = 0);
	cr_assert(!silence_at(4 * NS_PER_S, late).in_doubt &&
		  !silence_at(4 * NS_PER_S, late).unresponsive);
}

Test(stream, any_sequence_of_events_leaves_it_sound)
{
	struct random random = {9};
	uint64_t now_ns = 0;

	for (int i = 0; i < 200000; i++) {
		uint64_t bits = random_next(&random);
		struct event event = {
			.time_ns = now_ns - (bits >> 10 & 1) * (now_ns & 63),
			.request = bits >> 11 & 63,
			.bytes = bits >> 17 & 1 ? 512 : 0,
			.op = bits >> 18 & 3,
			.kind = random_below(&random, EVENT_FREE + 1) & 7,
			.failed = bits >> 20 & 1,
		};

		now_ns += bits & 1023;
		if (i % 997 == 0)
			stream_break(stream, 1, event.request, (int64_t)now_ns);
		stream_take(stream, &event, 0);
	}
	for (uint64_t request = 0; request < 64; request++)
		SEND(FREE, now_ns + NS_PER_S, request, .bytes = 0);
	cr_assert(window->pending == 0 && window->pending_bytes == 0 && counts->doubtful == 0);
	cr_assert_eq(row_count, window->next_ordinal);
}

Test(stream, more_in_flight_than_it_can_hold_is_a_loss)
{
	for (uint64_t i = 1; i <= STREAM_MAX_PENDING + 3; i++)
		SEND(ISSUE, i, i * 384, .bytes = 512);
	cr_assert(window->pending == STREAM_MAX_PENDING && counts->lost == 3);
}

Test(stream, its_memory_is_renewed_only_with_nothing_in_flight_and_it_goes_on)
{
	for (uint64_t at_ns = 0; at_ns < 3000; at_ns += 1000) {
		row_count = 0;
		SEND(ISSUE, at_ns + 100, 2, .bytes = 4096);
		SEND(ISSUE, at_ns + 200, 4, .bytes = 512);
		SEND(COMPLETE, at_ns + 300, 4, .bytes = 512);
		stream_sweep(stream);
		cr_assert_not(stream_renew(stream));
		SEND(COMPLETE, at_ns + 900, 2, .bytes = 4096);
		cr_assert(row_count == 2 && rows[0].latency_ns == 800 && rows[1].latency_ns == 100);
		cr_assert(stream_renew(stream));
	}
	cr_assert(counts->completed == 6 && counts->lost == 0);
}
