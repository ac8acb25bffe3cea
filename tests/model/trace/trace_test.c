#include <stdio.h>

#include "tests/support/support.h"

TestSuite(trace, .init = enter_scratch, .fini = leave_scratch);

#define HEADER "issue_ns,latency_ns,op,bytes,tid\n"

Test(trace, what_is_written_reads_back_the_same)
{
	struct trace written = made_up_trace(3000, 1, true), read;
	struct random random = {2};
	FILE *file = fopen("t.csv", "w");
	struct error err;

	fputs(TRACE_HEADER, file);
	for (struct io *io = written.ios; io < written.ios + written.count; io++) {
		char row[TRACE_MAX_ROW_BYTES];

		io->outcome = (uint8_t)random_below(&random, IO_UNFINISHED + 1);
		io->lost = (uint32_t)random_next(&random);
		if (io->outcome)
			io->space = (uint16_t)random_below(&random, IO_SPACE_FULL + 1);
		fwrite(row, 1, trace_format_row(io, row), file);
	}
	fclose(file);
	assert_ok(trace_load(&read, "t.csv", &err));
	cr_assert_eq(read.count, written.count);
	for (const struct io *a = read.ios, *b = written.ios; a < read.ios + read.count; a++, b++)
		cr_assert(a->issue_ns == b->issue_ns && a->latency_ns == b->latency_ns &&
			  a->op == b->op && a->bytes == b->bytes && a->tid == b->tid &&
			  a->threads == b->threads && a->space == b->space &&
			  a->outcome == b->outcome && a->lost == b->lost);
	trace_free(&read);
	trace_free(&written);
}

Test(trace, spreadsheet_spellings_mean_the_same)
{
	struct trace trace;
	struct error err;

	write_text(
		"t.csv",
		"issue_ns;latency_ns;op;bytes;tid;space_used\n10.0;20,00;write;4,096E+03;;0,25\n");
	assert_ok(trace_load(&trace, "t.csv", &err));
	cr_assert(trace.count == 1 && trace.ios->issue_ns == 10 && trace.ios->latency_ns == 20);
	cr_assert(trace.ios->op == IO_WRITE && trace.ios->bytes == 4096 && trace.ios->tid == 0 &&
		  trace.ios->space == 2500);
	trace_free(&trace);
}

Test(trace, a_bad_cell_is_named_with_its_place)
{
	const char *cases[][2] = {
		{HEADER "1,2,R,4096,7\n2,n/a,R,4096,7\n",
		 "t.csv:3: latency_ns is \"n/a\", expected a number"},
		{HEADER "#VALUE!,2,R,4096,7\n", "issue_ns is \"#VALUE!\""},
		{HEADER "1,-2,R,4096,7\n", "latency_ns is \"-2\""},
		{HEADER "1,,R,4096,7\n", "latency_ns is \"\""},
		{HEADER "1.2E+11,2,R,4096,7\n",
		 "issue_ns is \"1.2E+11\", expected a whole number in plain"},
		{HEADER "1,2,R,4.000,7\n", "bytes is \"4.000\""},
		{HEADER "1,2,X,4096,7\n", "op is \"X\", expected R, W, F or D"},
		{HEADER "9223372036854775807,2,R,4096,7\n", "over the limit"},
		{HEADER "5,2,R,4096,7\n4,2,R,4096,7\n",
		 "t.csv:3: issue_ns is 4, before the row above"},
		{TRACE_HEADER "1,2,R,4096,7,55,ok,0\n", "space_used is \"55\""},
		{TRACE_HEADER "1,2,R,4096,7,,fine,0\n", "outcome is \"fine\""},
	};
	struct trace trace;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		write_text("t.csv", cases[i][0]);
		assert_fails(trace_load(&trace, "t.csv", &err) < 0, cases[i][1]);
	}
}

Test(trace, a_share_counts_only_reads_and_writes)
{
	struct io ios[] = {{.op = IO_FLUSH}, {.op = IO_READ}, {.op = IO_DISCARD}, {.op = IO_WRITE},
			   {.op = IO_FLUSH}, {.op = IO_READ}, {.op = IO_READ}};

	cr_assert_eq(trace_head((struct trace){ios, COUNT_OF(ios)}, 0.6).count, 4);
}
