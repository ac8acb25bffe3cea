#include "model/trace/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/table.h"
#include "base/units.h"
#include "model/trace/blkparse.h"
#include "model/trace/owner_list.h"
#include "model/trace/spelling.h"
#include "model/trace/threads.h"

/* Wall-clock nanoseconds fit, and no sum of an issue time and a latency overflows. */
#define MAX_ISSUE_NS (UINT64_C(8) * 1000000000 * 1000000000)
#define MAX_LATENCY_NS (UINT64_C(1000000000) * 1000000000)

#define DIGITS "0123456789"
#define SPREADSHEET_ROUNDS_FROM 1e11

/* Until the year 2200. */
#define MAX_UNIX_TIME 7.25e9

enum {
	ISSUE,
	LATENCY,
	OP,
	BYTES,
	TID,
	SPACE,
	OUTCOME,
	LOST,
	WAIT,
	PID,
	COMMAND,
	OWNER_ID,
	KIND,
	CGROUP,
	UNIX_TIME,
	SEQUENTIAL,
};

static const struct table_column columns[] = {
	{"issue_ns", true},    {"latency_ns", true},  {"op", true},	    {"bytes", true},
	{"tid", true},	       {"space_used", false}, {"outcome", false},   {"lost", false},
	{"wait_us", false},    {"pid", false},	      {"command", false},   {"owner_id", false},
	{"owner_kind", false}, {"cgroup", false},     {"unix_time", false}, {"sequential", false},
};

static const char *const op_words[] = {"read", "write", "flush", "discard"};

struct loader {
	struct trace *trace;
	size_t room;
	struct threads threads;
	struct blkparse *blkparse;
};

static int fail_cell(const char *const *cells, int column, const char *expected, struct error *err)
{
	return fail(err, "%s is \"%.40s\", expected %s", columns[column].name, cells[column],
		    expected);
}

/* For a cell in which a comma cannot be grouping thousands. */
static bool parse_decimal(const char *cell, double *number)
{
	char text[48];

	if ((size_t)snprintf(text, sizeof(text), "%s", cell) >= sizeof(text))
		return false;
	char *comma = strchr(text, ',');
	if (comma)
		*comma = '.';
	return parse_number(text, number);
}

/*
 * Spreadsheets and data frames also write 100000 as 100000.0 or 1e+05. Two forms are not guessed
 * at: in 4.000 the mark may group thousands, and 1.23457E+11 is how a spreadsheet drops digits.
 */
static bool parse_respelled(const char *cell, uint64_t *value)
{
	size_t whole = strspn(cell, DIGITS), decimals = cell[whole] && strchr(".,", cell[whole])
								? strspn(cell + whole + 1, DIGITS)
								: 0;
	double number;

	if (!parse_decimal(cell, &number) || number != floor(number) || number > 0x1p53 ||
	    strpbrk(cell, "xX"))
		return false;
	*value = (uint64_t)number;
	if (!strpbrk(cell, "eE"))
		return decimals != 3;
	return number < SPREADSHEET_ROUNDS_FROM || number < pow(10, (double)(whole + decimals));
}

static int whole_number(const char *const *cells, int column, uint64_t max, uint64_t *value,
			struct error *err)
{
	const char *cell = cells[column];
	size_t digits = strspn(cell, DIGITS);

	if (parse_count(cell, max, value) || (parse_respelled(cell, value) && *value <= max))
		return 0;
	if (digits && !cell[digits])
		return fail(err, "%s is %.40s, over the limit of %" PRIu64, columns[column].name,
			    cell, max);
	return fail_cell(cells, column,
			 digits ? "a whole number in plain digits" : "a number, zero or more", err);
}

static bool pick(const char *cell, const char *const *names, size_t count, uint8_t *index)
{
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(cell, names[i]) == 0) {
			*index = (uint8_t)i;
			return true;
		}
	}
	return false;
}

static bool parse_space(const char *cell, uint16_t *space)
{
	double share;

	*space = IO_SPACE_UNKNOWN;
	if (!*cell)
		return true;
	if (!parse_decimal(cell, &share) || share > 1)
		return false;
	*space = (uint16_t)lround(share * IO_SPACE_FULL);
	return true;
}

static int parse_order(const char *const *cells, struct io *io, struct error *err)
{
	uint64_t sequential = strcasecmp(cells[SEQUENTIAL], "true") == 0;

	if (!*cells[SEQUENTIAL])
		return 0;
	if (!sequential && strcasecmp(cells[SEQUENTIAL], "false") != 0 &&
	    whole_number(cells, SEQUENTIAL, 1, &sequential, err) < 0)
		return fail_cell(cells, SEQUENTIAL, "1, 0, true, false or nothing", err);
	/* Other tools may fill the column on every row. */
	if (io_moves_data(io))
		io->order = sequential ? IO_SEQUENTIAL : IO_RANDOM;
	return 0;
}

static int parse_row(const char *const *cells, struct io *io, struct error *err)
{
	uint64_t issue, latency, bytes, tid = 0, lost = 0, wait = 0, pid = 0;
	struct error ignored;

	if (whole_number(cells, ISSUE, MAX_ISSUE_NS, &issue, err) < 0 ||
	    whole_number(cells, LATENCY, MAX_LATENCY_NS, &latency, err) < 0 ||
	    whole_number(cells, BYTES, UINT32_MAX, &bytes, err) < 0 ||
	    (*cells[TID] && whole_number(cells, TID, UINT32_MAX, &tid, err) < 0) ||
	    (*cells[LOST] && whole_number(cells, LOST, UINT32_MAX, &lost, err) < 0) ||
	    (*cells[WAIT] && whole_number(cells, WAIT, UINT32_MAX, &wait, err) < 0))
		return -1;
	/* Other tools have a column of this name, and put such things as "-" or -1 in it. */
	if (*cells[PID] && whole_number(cells, PID, UINT32_MAX, &pid, &ignored) < 0)
		pid = 0;
	*io = (struct io){
		.issue_ns = (int64_t)issue,
		.latency_ns = (int64_t)latency,
		.bytes = (uint32_t)bytes,
		.tid = (uint32_t)tid,
		.pid = (uint32_t)pid,
		.wait_us = (uint32_t)wait,
		.lost = (uint32_t)lost,
	};
	if (!pick(cells[OP], trace_op_letters, COUNT_OF(trace_op_letters), &io->op) &&
	    !pick(cells[OP], op_words, COUNT_OF(op_words), &io->op))
		return fail_cell(cells, OP, "R, W, F or D", err);
	if (*cells[OUTCOME] &&
	    !pick(cells[OUTCOME], trace_outcomes, COUNT_OF(trace_outcomes), &io->outcome))
		return fail_cell(cells, OUTCOME, "ok, error, failover, lost or unfinished", err);
	if (!parse_space(cells[SPACE], &io->space))
		return fail_cell(cells, SPACE, "a share from 0 to 1, or nothing", err);
	return parse_order(cells, io, err);
}

static int add_io(void *context, struct io io, struct error *err)
{
	struct loader *loader = context;
	struct trace *trace = loader->trace;

	if (trace->count && io.issue_ns < trace->ios[trace->count - 1].issue_ns)
		return fail(err,
			    "issue_ns is %" PRId64
			    ", before the row above; sort the rows by issue_ns",
			    io.issue_ns);
	if (trace->count == TRACE_MAX_IOS)
		return fail(err, "over the limit of %d I/Os; use a part of the trace",
			    TRACE_MAX_IOS);
	if (trace->count == loader->room) {
		loader->room = loader->room ? 2 * loader->room : 4096;
		struct io *ios = reallocarray(trace->ios, loader->room, sizeof(*ios));
		if (!ios)
			return fail_no_memory(err);
		trace->ios = ios;
	}
	io.threads = threads_saw(&loader->threads, io.tid, io.issue_ns);
	trace->ios[trace->count++] = io;
	return 0;
}

static const char *unmarked(const char *cell)
{
	return cell + (cell[0] == TRACE_TEXT_MARK && strchr(TRACE_FORMULA_STARTS, cell[1]));
}

static int parse_owner(struct trace *trace, const char *const *cells, struct io *io,
		       struct error *err)
{
	struct owner_mention mention = {0, OWNER_UNKNOWN, unmarked(cells[COMMAND]),
					unmarked(cells[CGROUP])};
	uint64_t id = 0;

	if (*cells[OWNER_ID] && whole_number(cells, OWNER_ID, UINT32_MAX, &id, err) < 0)
		return -1;
	mention.id = (uint32_t)id;
	while (*cells[KIND] && strcasecmp(cells[KIND], owner_kind_name(mention.kind)) != 0)
		if (mention.kind++ == OWNER_WRITEBACK)
			return fail_cell(cells, KIND, "process, kernel, writeback or nothing", err);
	return owner_list_add(&trace->owners, mention, &io->owner, err);
}

/* The first one sets the clock, so that a later step of it cannot bend the trace. */
static int parse_time(struct trace *trace, const char *const *cells, const struct io *io,
		      struct error *err)
{
	double seconds;

	if (!*cells[UNIX_TIME])
		return 0;
	if (!parse_decimal(cells[UNIX_TIME], &seconds) || seconds > MAX_UNIX_TIME)
		return fail_cell(cells, UNIX_TIME, "seconds since 1970, or nothing", err);
	if (!trace->wall_ns)
		trace->wall_ns = llround(seconds * 1e6) * NS_PER_US - io->issue_ns;
	return 0;
}

static int add_row(void *context, const char *const *cells, struct error *err)
{
	struct loader *loader = context;
	struct io io;

	if (parse_row(cells, &io, err) < 0 || parse_owner(loader->trace, cells, &io, err) < 0 ||
	    parse_time(loader->trace, cells, &io, err) < 0)
		return -1;
	return add_io(loader, io, err);
}

/* Such as "12, 85213, 0, 4096, 0": milliseconds, a latency, a direction and a size. */
static bool is_fio_log(const char *line)
{
	size_t commas = 0;

	for (const char *at = line; (at = strstr(at, ", ")); at++)
		commas++;
	return commas >= 3 && strspn(line, DIGITS) && !line[strspn(line, DIGITS ", x")];
}

static int take_other_line(void *context, const char *line, struct error *err)
{
	const struct loader *loader = context;

	if (is_fio_log(line))
		return fail(
			err,
			"this is a fio latency log, whose times are whole milliseconds, too coarse to say which I/Os overlapped;"
			" trace the job with `blkcast record DISK -o trace.csv -- fio JOB`");
	return blkparse_take(loader->blkparse, line, err);
}

int trace_load(struct trace *trace, const char *path, struct error *err)
{
	struct loader loader = {.trace = trace};

	*trace = (struct trace){0};
	threads_init(&loader.threads);
	loader.blkparse = blkparse_new(trace, add_io, &loader);
	int result = loader.blkparse ? table_read_or(path, columns, COUNT_OF(columns), add_row,
						     take_other_line, &loader, err)
				     : fail_no_memory(err);
	struct error missing;
	if (blkparse_end(loader.blkparse, &missing) < 0 && result == 0)
		result = fail(err, "%s: %s", path, missing.text);
	if (result < 0)
		trace_free(trace);
	return result;
}

void trace_free(struct trace *trace)
{
	free(trace->ios);
	owner_list_free(trace->owners);
	*trace = (struct trace){0};
}

struct owner_source trace_owners(struct trace trace)
{
	return owner_list_source(trace.owners);
}

void trace_summary_add(struct trace_summary *summary, const struct io *io)
{
	summary->reads_and_writes += io_moves_data(io);
	summary->lost_events += io->lost;
	summary->unfinished += io->outcome == IO_UNFINISHED || io->outcome == IO_LOST;
}

struct trace_summary trace_summarise(struct trace trace)
{
	struct trace_summary summary = {0};

	for (size_t i = 0; i < trace.count; i++)
		trace_summary_add(&summary, &trace.ios[i]);
	return summary;
}

struct trace trace_head(struct trace trace, double share)
{
	size_t wanted = (size_t)((double)trace_summarise(trace).reads_and_writes * share);
	size_t count = 0;

	for (; count < trace.count && wanted; count++)
		wanted -= io_moves_data(&trace.ios[count]);
	trace.count = count;
	return trace;
}
