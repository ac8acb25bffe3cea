#include <stdio.h>

#include "base/units.h"
#include "tests/support/support.h"

TestSuite(trace, .init = enter_scratch, .fini = leave_scratch);

#define HEADER "issue_ns,latency_ns,op,bytes,tid\n"

Test(trace, what_is_written_reads_back_the_same)
{
	struct trace written = made_up_trace(3000, 1, true), read;
	struct trace_encoder encoder = {0};
	struct random random = {2};
	FILE *file = fopen("t.csv", "w");
	struct error err;

	fputs(TRACE_HEADER, file);
	for (struct io *io = written.ios; io < written.ios + written.count; io++) {
		char row[TRACE_MAX_ROW_BYTES];

		io->outcome = (uint8_t)random_below(&random, IO_UNFINISHED + 1);
		io->lost = (uint32_t)random_next(&random);
		io->pid = (uint32_t)random_next(&random);
		io->wait_us = (uint32_t)random_next(&random);
		if (io_moves_data(io))
			io->order = (uint8_t)random_below(&random, IO_SEQUENTIAL + 1);
		if (io->outcome)
			io->space = (uint16_t)random_below(&random, IO_SPACE_FULL + 1);
		fwrite(row, 1, trace_encode(&encoder, io, row), file);
	}
	fclose(file);
	assert_ok(trace_load(&read, "t.csv", &err));
	cr_assert_eq(read.count, written.count);
	for (const struct io *a = read.ios, *b = written.ios; a < read.ios + read.count; a++, b++)
		cr_assert(a->issue_ns == b->issue_ns && a->latency_ns == b->latency_ns &&
			  a->op == b->op && a->bytes == b->bytes && a->tid == b->tid &&
			  a->threads == b->threads && a->space == b->space &&
			  a->outcome == b->outcome && a->lost == b->lost && a->pid == b->pid &&
			  a->wait_us == b->wait_us && a->order == b->order);
	trace_free(&read);
	trace_free(&written);
}

static const struct owner owners[] = {
	{OWNER_PROCESS, "=cmd|'/c calc'", "/a,b;\"c\"/d\xc3\xa4.service"},
	{OWNER_PROCESS, "'", "/"},
	{OWNER_PROCESS, " +1", ""},
	{OWNER_KERNEL, "jbd2/sda-8", ""},
	{OWNER_WRITEBACK, "writeback", "/system.slice/backup.service"},
};

static struct owner find_owner(const void *context, uint32_t number)
{
	return owners[number / 256 % COUNT_OF(owners)];
}

static void assert_owners_match(struct trace read, const struct io *written)
{
	struct owner_source source = trace_owners(read);

	for (size_t i = 0; i < read.count; i++) {
		struct owner got = source.find(source.context, read.ios[i].owner);
		struct owner wanted =
			written[i].owner ? find_owner(NULL, written[i].owner) : OWNER_NOT_KNOWN;

		cr_assert(got.kind == wanted.kind && strcmp(got.name, wanted.name) == 0 &&
				  strcmp(got.cgroup, wanted.cgroup) == 0,
			  "row %zu", i);
	}
}

Test(trace, owners_and_the_clock_read_back_also_from_a_part_and_no_text_is_a_formula)
{
	const int64_t origin_ns = 5 * NS_PER_S, wall_ns = 1798771627 * NS_PER_S + 250 * NS_PER_US;
	struct trace_encoder encoder = {{find_owner}, origin_ns, wall_ns};
	struct random random = {3};
	static struct io ios[4000];
	struct trace read;
	struct error err;
	size_t size;

	for (uint32_t i = 0; i < COUNT_OF(ios); i++) {
		uint32_t which = (uint32_t)random_below(&random, 7);

		ios[i] = (struct io){origin_ns + i * NS_PER_MS, .space = IO_SPACE_UNKNOWN,
				     .owner = which == 6 ? 257 + 4096 : 257 * which};
	}
	struct output *output = output_open("t.csv", OUTPUT_PLAIN, &err);
	assert_ok(trace_write(output, (struct trace){ios, COUNT_OF(ios)}, &encoder, &err));
	assert_ok(output_commit(output, &err));
	assert_ok(trace_load(&read, "t.csv", &err));
	cr_assert(read.count == COUNT_OF(ios) && read.wall_ns == wall_ns);
	assert_owners_match(read, ios);
	trace_free(&read);

	char *text = read_file("t.csv", &size);
	cr_assert(!strstr(text, ",=") && !strstr(text, ",\"=") && !strstr(text, ",\" +"));
	cr_assert_lt(size / COUNT_OF(ios), 60);
	free(text);

	run((char *[]){"sed", "-i", "2,1201d", "t.csv", NULL});
	assert_ok(trace_load(&read, "t.csv", &err));
	cr_assert_eq(read.wall_ns, wall_ns);
	assert_owners_match(read, ios + 1200);
	trace_free(&read);
}

Test(trace, another_tool_may_name_the_owner_on_every_row)
{
	struct trace trace;
	struct error err;

	write_text("t.csv", "issue_ns,latency_ns,op,bytes,tid,PID,command,cgroup\n"
			    "1,2,R,1,7,-1,dd,/a\n2,2,R,1,7,7,dd,/b\n3,2,R,1,7,7,dd,/a\n"
			    "4,2,R,1,7,7,\x1b[2J and much more,\n");
	assert_ok(trace_load(&trace, "t.csv", &err));
	struct owner_source source = trace_owners(trace);
	cr_assert(trace.ios[0].owner == trace.ios[2].owner &&
		  trace.ios[0].owner != trace.ios[1].owner && trace.ios[0].pid == 0);
	cr_assert_str_eq(source.find(source.context, trace.ios[3].owner).name, "?[2J and much m");
	trace_free(&trace);
}

Test(trace, sequential_is_a_digit_or_a_truth_and_only_for_reads_and_writes)
{
	static const uint8_t wanted[] = {IO_SEQUENTIAL,	  IO_RANDOM, IO_ORDER_UNKNOWN,
					 IO_SEQUENTIAL,	  IO_RANDOM, IO_SEQUENTIAL,
					 IO_ORDER_UNKNOWN};
	struct trace trace;
	struct error err;

	write_text("t.csv", "issue_ns,latency_ns,op,bytes,tid,sequential\n"
			    "1,2,R,1,7,1\n2,2,W,1,7,0\n3,2,R,1,7,\n4,2,W,1,7,TRUE\n"
			    "5,2,R,1,7,False\n6,2,R,1,7,1.0\n7,2,F,0,7,0\n");
	assert_ok(trace_load(&trace, "t.csv", &err));
	cr_assert_eq(trace.count, COUNT_OF(wanted));
	for (size_t i = 0; i < trace.count; i++)
		cr_assert_eq(trace.ios[i].order, wanted[i], "row %zu", i);
	trace_free(&trace);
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
		{TRACE_HEADER "1,2,R,4096,7,,ok,0,soon\n", "wait_us is \"soon\""},
		{TRACE_HEADER "1,2,R,4096,7,,ok,0,0,7,a,1,robot\n", "owner_kind is \"robot\""},
		{TRACE_HEADER "1,2,R,4096,7,,ok,0,0,7,,,,,noon,\n", "unix_time is \"noon\""},
		{TRACE_HEADER "1,2,R,4096,7,,ok,0,0,7,,,,,,yes\n",
		 "sequential is \"yes\", expected 1, 0"},
		{TRACE_HEADER "1,2,R,4096,7,,ok,0,0,7,,,,,,2\n",
		 "sequential is \"2\", expected 1, 0"},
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
