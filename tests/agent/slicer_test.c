#include "agent/trace/slicer.h"
#include "base/random.h"
#include "tests/support/support.h"

static struct stream *stream;
static struct slicer slicer;
static const struct silence answering;

static void ignore_row(void *context, const struct io *io, uint32_t note)
{
}

static void open_slicer(void)
{
	stream = stream_new(8, ignore_row, NULL);
	cr_assert(slicer_init(&slicer, stream));
	stream_begin(stream, 0);
}

TestSuite(slicer, .init = open_slicer);

static void send(enum event_kind kind, int64_t at_ns, uint64_t request, enum io_op op)
{
	stream_take(stream,
		    &(struct event){.time_ns = (uint64_t)at_ns,
				    .request = request,
				    .bytes = op == IO_FLUSH ? 0 : 4096,
				    .op = op,
				    .kind = kind},
		    0);
}

Test(slicer, a_slice_has_every_op_and_the_oldest_io_but_a_discard)
{
	send(EVENT_ISSUE, 100, 2, IO_DISCARD);
	send(EVENT_ISSUE, 200, 4, IO_READ);
	send(EVENT_ISSUE, 300, 6, IO_FLUSH);
	send(EVENT_ISSUE, 400, 8, IO_WRITE);
	send(EVENT_COMPLETE, 900, 4, IO_READ);
	slicer_advance(&slicer, SLICE_NS - 1, &(struct silence){.has_fault = true});
	cr_assert(!slicer_next(&slicer));
	slicer_advance(&slicer, 2 * NS_PER_S, &answering);

	const struct slice *slice = slicer_next(&slicer);
	cr_assert(slice->entry_count == 4 && slice->entries[1].time_ns == 700);
	cr_assert(slice->oldest.op == IO_FLUSH && slice->oldest.latency_ns == 2 * NS_PER_S - 300);
	cr_assert(slice->resetting && !slice->has_gap);
}

Test(slicer, the_ledger_gets_all_that_the_account_has_learned)
{
	struct prices prices;

	memset(&prices, 1, sizeof(prices));
	slicer_set_prices(&slicer, &prices);
	slicer_advance(&slicer, SLICE_NS, &answering);
	cr_assert_arr_eq(&stream_ledger(stream)->prices, &prices, sizeof(prices));
}

Test(slicer, a_slice_counts_all_that_is_stuck_but_not_what_has_just_come)
{
	for (uint64_t i = 1; i <= 16; i++)
		send(EVENT_ISSUE, 100 * (int64_t)i, 2 * i, IO_READ);
	send(EVENT_ISSUE, 2000, 100, IO_FLUSH);
	send(EVENT_ISSUE, 2 * NS_PER_S - 100, 102, IO_READ);
	slicer_advance(&slicer, 2 * NS_PER_S, &answering);

	const struct slice *slice = slicer_next(&slicer);
	cr_assert(slice->entry_count == 2 && slice->entries[0].waiting == 16 &&
		  slice->entries[1].waiting == 1);
}

Test(slicer, what_was_in_flight_at_a_loss_is_not_taken_for_a_stall)
{
	send(EVENT_ISSUE, 100, 2, IO_READ);
	stream_break(stream, 5, 0, 200);
	slicer_advance(&slicer, 2 * NS_PER_S, &answering);
	slicer_advance(&slicer, 3 * NS_PER_S, &answering);
	cr_assert(slicer_next(&slicer)->has_gap && !slicer_next(&slicer)->oldest.latency_ns);
	slicer_drop(&slicer);
	cr_assert(!slicer_next(&slicer)->has_gap);
	slicer_drop(&slicer);
	/* Until an audit has found that it is still there. */
	slicer_advance(&slicer, 4 * NS_PER_S, &(struct silence){.hung_ns = NS_PER_S});
	cr_assert_eq(slicer_next(&slicer)->oldest.issue_ns, 3 * NS_PER_S);
}

Test(slicer, slices_of_any_size_come_out_whole_however_far_behind_their_reader_is)
{
	struct random random = {1};
	uint64_t sent = 0, taken = 0;

	for (int64_t now_ns = SLICE_NS; now_ns <= 2000 * SLICE_NS; now_ns += SLICE_NS) {
		for (size_t i = random_below(&random, 2 * (size_t)SLICE_ENTRIES); i > 0;
		     i--, sent++) {
			struct event event = {.time_ns = (uint64_t)(now_ns - SLICE_NS),
					      .request = 2,
					      .bytes = 4096,
					      .owner = i & 0xff};

			stream_take(stream, &event, 0);
			event.kind = EVENT_COMPLETE;
			stream_take(stream, &event, 0);
		}
		slicer_advance(&slicer, now_ns, &answering);
		for (size_t i = random_below(&random, 40) ? 0 : random_below(&random, 80);
		     (i > 0 || now_ns == 2000 * SLICE_NS) && slicer_next(&slicer); i--) {
			FOR_EACH_ENTRY (entry, slicer_next(&slicer))
				taken += entry->ended;
			slicer_drop(&slicer);
			slicer_advance(&slicer, now_ns, &answering);
		}
	}
	cr_assert_eq(taken, sent);
}

Test(slicer, a_full_queue_loses_no_io_and_shows_as_a_gap)
{
	const int ios = 3 * SLICER_QUEUE;
	int64_t end_ns = 0, ended = 0, gaps = 0;

	for (int i = 0; i < ios; i++) {
		send(EVENT_ISSUE, i * SLICE_NS + 100, 2, IO_READ);
		send(EVENT_COMPLETE, i * SLICE_NS + 200, 2, IO_READ);
		slicer_advance(&slicer, (i + 1) * SLICE_NS, &answering);
	}
	for (const struct slice *slice; (slice = slicer_next(&slicer));) {
		cr_assert(slice->start_ns == end_ns);
		end_ns = slice->end_ns;
		ended += slice->entries[0].ended;
		gaps += slice->has_gap;
		slicer_drop(&slicer);
		slicer_advance(&slicer, ios * SLICE_NS, &answering);
	}
	cr_assert(ended == ios && gaps == 1);
}
