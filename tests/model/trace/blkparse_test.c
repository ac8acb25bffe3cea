#include <stdio.h>

#include "base/units.h"
#include "tests/support/support.h"

TestSuite(blkparse, .init = enter_scratch, .fini = leave_scratch);

Test(blkparse, pairs_requeues_pieces_flushes_and_errors_and_names_the_submitter)
{
	struct trace trace;
	struct error err;

	write_text(
		"t",
		"Input file sda.blktrace.0 added\n"
		"  8,0    1        1     0.000000000     0  C   R 800 + 8 [0]\n"
		"  8,0    0        1     0.000000100    91  G  WS 8 + 16 [my job]\n"
		"  8,0    0        2     0.000001000    92  D  WS 8 + 16 [kworker/0:1]\n"
		"  8,0    0        3     0.000002000     0  R  WS 8 + 16 [0]\n"
		"  8,0    0        0     0.000002500     0  m   N cfq91 dispatch\n"
		"  8,0    0        4     0.000003000    92  D  WS 8 + 16 [kworker/0:1]\n"
		"  8,0    0        5     0.000004000    92  D  FN [kworker/0:1]\r\n"
		"  8,0    0        6     0.000004100    93  D   R 36 (12 00 00 00 24 00) [smartctl]\n"
		"  8,0    0        7     0.000004200    94  D  RA 64 + 8 [cat]\n"
		"  8,0    1        2     0.000005000     0  C  WS 8 + 8 [0]\n"
		"  8,0    1        3     0.000006000     0  C  WS 16 + 8 [-5]\n"
		"  8,0    1        4     0.000007000     0  C  FN 0 [0]\n"
		"  8,0    1        5     0.000008000     0  C  WS 0 [0]\n"
		"CPU0 (8,0):\n Reads Queued:  1,  4KiB\nSkips: 1 forward (4 -   0.1%)\n");
	assert_ok(trace_load(&trace, "t", &err));
	cr_assert_eq(trace.count, 3);
	const struct io *io = trace.ios;
	cr_assert(io->issue_ns == 1000 && io->latency_ns == 5000 && io->bytes == 8192 &&
		  io->op == IO_WRITE && io->tid == 91 && io->outcome == IO_ERROR);
	cr_assert(io[1].op == IO_FLUSH && io[1].latency_ns == 3000 && io[1].outcome == IO_OK);
	cr_assert(io[2].op == IO_READ && io[2].tid == 94 && io[2].outcome == IO_UNFINISHED &&
		  io[2].lost == 4);
	trace_free(&trace);
}

Test(blkparse, the_sectors_say_what_is_sequential)
{
	static const uint8_t wanted[] = {IO_RANDOM,	IO_RANDOM,     IO_ORDER_UNKNOWN,
					 IO_SEQUENTIAL, IO_SEQUENTIAL, IO_ORDER_UNKNOWN,
					 IO_RANDOM};
	struct trace trace;
	struct error err;

	write_text("t", "8,0 0 1 0.000010000 9 D R 8 + 16 [a]\n"
			"8,0 0 2 0.000020000 9 D W 24 + 16 [a]\n"
			"8,0 0 3 0.000030000 9 D FN [a]\n"
			"8,0 0 4 0.000040000 9 D R 24 + 8 [a]\n"
			"8,0 0 5 0.000050000 9 D WS 40 + 8 [a]\n"
			"8,0 0 6 0.000060000 9 D D 32 + 8 [a]\n"
			"8,0 0 7 0.000070000 9 D R 40 + 8 [a]\n");
	assert_ok(trace_load(&trace, "t", &err));
	cr_assert_eq(trace.count, COUNT_OF(wanted));
	for (size_t i = 0; i < trace.count; i++)
		cr_assert_eq(trace.ios[i].order, wanted[i], "row %zu", i);
	trace_free(&trace);
}

Test(blkparse, the_wait_and_the_command_come_from_the_queueing_also_for_splits_and_flushes)
{
	static const struct {
		uint32_t wait_us;
		const char *name;
	} wanted[] = {{30, "a [b]"}, {50, "a [b]"}, {7, "jbd2/sda-8"}, {0, "kworker"}};
	struct trace trace;
	struct error err;

	write_text("t", "8,0 0 1 0.000010000 9 Q W 8 + 16 [a [b]]\n"
			"8,0 0 2 0.000011000 9 X W 8 / 16 [a [b]]\n"
			"8,0 0 3 0.000020000 9 G W 8 + 8 [a [b]]\n"
			"8,0 0 4 0.000030000 9 G W 16 + 8 [a [b]]\n"
			"8,0 0 5 0.000040000 3 D W 8 + 8 [kworker/0:1H]\n"
			"8,0 0 6 0.000060000 3 D W 16 + 8 [kworker/0:1H]\n"
			"8,0 0 7 0.000070000 5 Q FWS [jbd2/sda-8]\n"
			"8,0 0 8 0.000077000 3 D FN [kworker/0:1H]\n"
			"8,0 0 9 0.000080000 3 D R 64 + 8 [kworker/0:1H]\n");
	assert_ok(trace_load(&trace, "t", &err));
	struct owner_source owners = trace_owners(trace);
	cr_assert_eq(trace.count, COUNT_OF(wanted));
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		struct owner owner = owners.find(owners.context, trace.ios[i].owner);

		cr_assert_eq(trace.ios[i].wait_us, wanted[i].wait_us, "row %zu", i);
		cr_assert_str_eq(owner.name, wanted[i].name);
	}
	trace_free(&trace);
}

Test(blkparse, refuses_two_disks_and_time_that_goes_back)
{
	struct trace trace;
	struct error err;

	write_text("t",
		   "8,0 0 1 0.000000000 9 D R 8 + 8 [a]\n8,16 0 1 0.000000001 9 D R 8 + 8 [a]\n");
	assert_fails(trace_load(&trace, "t", &err) < 0, "t:2: it has events of both 8,0 and 8,16");
	write_text("t",
		   "8,0 0 1 5.000000000 9 D R 8 + 8 [a]\n8,0 0 1 0.000000001 9 D R 8 + 8 [a]\n");
	assert_fails(trace_load(&trace, "t", &err) < 0, "t:2: the time goes back");
}

Test(blkparse, a_lost_completion_spoils_no_later_io_and_times_in_brackets_are_no_errors)
{
	struct trace trace;
	struct error err;

	write_text("t", "8,0 0 1 0.000000000 9 D R 8 + 8 (     700) [a]\n"
			"8,0 0 2 1.000000000 9 D R 8 + 8 (     700) [a]\n"
			"8,0 0 3 1.000000100 0 C R 8 + 8 (     100) [0]\n"
			"8,0 0 4 2.000000000 9 D R 8 + 8 (     700) [a]\n"
			"8,0 0 5 2.000000100 0 C R 8 + 8 (     100) [0]\n");
	assert_ok(trace_load(&trace, "t", &err));
	cr_assert_eq(trace.count, 3);
	cr_assert(trace.ios[0].outcome == IO_LOST && trace.ios[0].latency_ns == NS_PER_S);
	for (size_t i = 1; i < trace.count; i++)
		cr_assert(trace.ios[i].outcome == IO_OK && trace.ios[i].latency_ns == 100);
	trace_free(&trace);
}

/* 1,000 reads of 100 us, a millisecond apart. From `first`, every `step`th lacks that event. */
static void write_without(char action, int first, int step)
{
	FILE *file = fopen("t", "we");

	cr_assert_not_null(file);
	for (int i = 0; i < 2000; i++)
		if ("DC"[i % 2] != action || i / 2 < first || (i / 2 - first) % step)
			fprintf(file, "8,0 0 %d 0.%03d%d00000 9 %c R %d + 8 [0]\n", i, i / 2, i % 2,
				"DC"[i % 2], 8 * (i / 2));
	fclose(file);
}

Test(blkparse, refuses_text_that_lacks_many_of_its_events)
{
	struct trace trace;
	struct error err;

	write_without('C', 0, 2);
	assert_fails(trace_load(&trace, "t", &err) < 0, "t: 500 of 1000 I/Os have no completion");
	write_without('C', 500, 1);
	assert_fails(trace_load(&trace, "t", &err) < 0, "500 of 1000 I/Os have no completion");
	write_without('D', 0, 2);
	assert_fails(trace_load(&trace, "t", &err) < 0, "500 of 1000 I/Os have no issue");
}

static size_t count_outcome(enum io_outcome outcome, int64_t least_ns)
{
	struct trace trace;
	struct error err;
	size_t count = 0;

	assert_ok(trace_load(&trace, "t", &err));
	for (size_t i = 0; i < trace.count; i++)
		count += trace.ios[i].outcome == outcome && trace.ios[i].latency_ns >= least_ns;
	trace_free(&trace);
	return count;
}

Test(blkparse, a_few_missing_completions_are_not_slow_but_a_stuck_io_and_a_hang_are)
{
	write_without('C', 0, 50);
	cr_assert_eq(count_outcome(IO_LOST, 0), 20);
	cr_assert_eq(count_outcome(IO_LOST, 1) + count_outcome(IO_UNFINISHED, 0), 0);
	write_without('C', 500, 1000);
	cr_assert_eq(count_outcome(IO_UNFINISHED, 400 * NS_PER_MS), 1);
	write_without('C', 968, 1);
	cr_assert_eq(count_outcome(IO_UNFINISHED, 0), 32);
}
