/* What is shown of the chosen disk. */
#include <string.h>

#include "base/units.h"
#include "tools/notes.h"
#include "tools/top/sections.h"

#define MOST_USERS 64
#define LEAST_RATE 0.05 /* I/Os a second, below which a process is as good as idle */

static struct cell percent_at(json_object *status, const char *pointer)
{
	return json_at(status, pointer) ? cell_of("%.0f%%", 100 * json_number_at(status, pointer))
					: cell_of("-");
}

static struct cell named_word(const char *name, const char *word)
{
	struct cell cell = cell_of("%s %s", name, word);

	cell.style = cell_of_word(word).style;
	return cell;
}

void put_facts(int line, int lines, const struct view_disk *disk)
{
	json_object *status = disk->status;
	double threshold_ns = json_number_at(status, "/threshold_ns"),
	       risk = json_number_at(status, "/risk"),
	       slowness = json_number_at(status, "/slowness");
	const char *reason = json_text_at(status, "/reasons/0"),
		   *forecaster = json_text_at(status, "/forecaster");
	struct cell facts[FACT_LINES][2] = {
		{cell_of("%s: ", json_text_at(status, "/name")),
		 cell_of("%s errors, %s lost; slow over %s; %s P/R %s%s",
			 cell_of_count(json_number_at(status, "/errors")).text,
			 cell_of_count(json_number_at(status, "/lost")).text,
			 cell_of_time(threshold_ns > 0 ? threshold_ns : NAN).text, forecaster,
			 cell_of_score(status).text,
			 strcmp(forecaster, "rule") == 0
				 ? ""
				 : cell_of(", rule %s",
					   cell_of_score(json_at(status, "/rule")).text)
					   .text)},
		{cell_of("a read now: %s",
			 cell_of_time(json_number_at(status, "/expected_ns")).text),
		 cell_of("; lateness dodged %s, by the rule %s, by chance 10%%",
			 percent_at(status, "/dodged").text,
			 percent_at(status, "/rule/dodged").text)},
		{named_word("condition", json_text_at(status, "/condition")),
		 isnan(slowness) ? (struct cell){""}
				 : cell_of(": %s", note_of_slowness(status).text)},
		{named_word("health", json_text_at(status, "/health")),
		 cell_of("%s: %s", isnan(risk) ? "" : cell_of(", risk %.1f%%", 100 * risk).text,
			 *reason ? reason : json_text_at(status, "/basis"))},
	};

	facts[0][0].style = A_BOLD;
	for (int i = 0; i < lines && i < FACT_LINES; i++)
		put_line(line + i, facts[i][0], facts[i][1]);
}

/* Its pause, what steers it, and what keeps the host from steering. Empty after the last. */
static struct cell note_at(const struct view *view, const struct view_disk *disk, size_t number)
{
	json_object *pause = json_at(disk->status, "/pause");

	if (pause && number-- == 0)
		return cell_of("%s is %s", json_at(pause, "/id") ? "it" : "the host",
			       note_of_pause(pause).text);
	if (json_at(view->status, "/steer_problem") && number-- == 0)
		return cell_of("%s", json_text_at(view->status, "/steer_problem"));
	struct note note = note_of_disk(disk->status, number);
	return *note.text ? cell_of("it is %s", note.text) : (struct cell){""};
}

int note_lines(const struct view *view, const struct view_disk *disk)
{
	int count = 0;

	while (*note_at(view, disk, (size_t)count).text)
		count++;
	return count;
}

void put_notes(int line, int lines, const struct view *view, const struct view_disk *disk)
{
	for (int i = 0; i < lines; i++)
		put_line(line + i, note_at(view, disk, (size_t)i), (struct cell){""});
}

/* Reads and writes always have a row, and the other two once the disk has done any. */
static enum io_op op_in_row(const struct view_disk *disk, size_t row)
{
	return row == IO_FLUSH && !disk->has_done[IO_FLUSH] ? IO_DISCARD : (enum io_op)row;
}

int op_lines(const struct view_disk *disk)
{
	return 3 + disk->has_done[IO_FLUSH] + disk->has_done[IO_DISCARD];
}

static struct cell op_cell(const void *context, size_t row, size_t column, int width)
{
	const struct view_disk *disk = context;
	enum io_op op = op_in_row(disk, row);
	struct view_figures of = disk->by_op[op];
	const double values[] = {NAN,	    of.iops,	of.bytes_per_s, of.p50_ns,
				 of.p99_ns, of.mean_ns, of.wait_ns};

	return column == 0  ? cell_of(" %s", io_op_name(op))
	       : column < 3 ? cell_of_count(round(values[column]))
			    : cell_of_time(values[column]);
}

void put_ops(int line, int lines, const struct view_disk *disk)
{
	static const struct column columns[] = {
		{" OP", 0, 8, true}, {"IOPS", 2, 4}, {"BYTES/s", 4}, {"P50", 6, 5},
		{"P99", 1, 5},	     {"MEAN", 5, 5}, {"WAIT", 3, 5},
	};

	put_table(line, (struct text_table){columns, COUNT_OF(columns), op_cell, disk}, 0,
		  (size_t)lines - 1);
}

struct user {
	json_object *status;
	double weight;
};

static double rate_of(json_object *user, const char *pointer)
{
	return fmax(json_number_at(user, pointer), 0);
}

/* By its greatest share of any of these, so that both who waits and who loads the disk come early.
 */
static size_t rank_users(const struct view_disk *disk, struct user ranked[MOST_USERS + 1])
{
	static const char *const measures[] = {"/slow_ios", "/bytes", "/ios", "/flushes",
					       "/discard_bytes"};
	json_object *users = json_at(disk->status, "/users");
	double totals[COUNT_OF(measures)] = {0};
	size_t count = 0;

	for (size_t i = 0; i < json_length(users); i++)
		for (size_t m = 0; m < COUNT_OF(measures); m++)
			totals[m] += rate_of(json_object_array_get_idx(users, i), measures[m]);
	for (size_t i = 0; i < json_length(users); i++) {
		struct user user = {json_object_array_get_idx(users, i)};
		size_t at = count;

		if (rate_of(user.status, "/ios") + rate_of(user.status, "/flushes") +
			    rate_of(user.status, "/discards") <
		    LEAST_RATE)
			continue;
		for (size_t m = 0; m < COUNT_OF(measures); m++)
			user.weight = fmax(user.weight,
					   rate_of(user.status, measures[m]) / (totals[m] + 1));
		for (; at && user.weight > ranked[at - 1].weight; at--)
			ranked[at] = ranked[at - 1];
		ranked[at] = user;
		count += count < MOST_USERS;
	}
	return count;
}

int user_lines(const struct view_disk *disk)
{
	struct user ranked[MOST_USERS + 1];

	return 1 + (int)rank_users(disk, ranked);
}

enum { PROCESS, PID, IOS, READ, WRITTEN, FLUSHES, DISCARDED, SLOW, MEAN, UNIT };

static struct cell user_cell(const void *context, size_t row, size_t column, int width)
{
	static const char *const rates[] = {
		[IOS] = "/ios",		[READ] = "/read_bytes",		[WRITTEN] = "/write_bytes",
		[FLUSHES] = "/flushes", [DISCARDED] = "/discard_bytes", [SLOW] = "/slow_ios"};
	json_object *user = ((const struct user *)context)[row].status;

	switch (column) {
	case PROCESS:
		return cell_of(" %s", json_text_at(user, "/name"));
	case PID:
		return json_number_at(user, "/pid") > 0
			       ? cell_of("%.0f", json_number_at(user, "/pid"))
			       : cell_of("-");
	case MEAN:
		return cell_of_time(json_number_at(user, "/time_ns"));
	case UNIT:
		return cell_of("%s", json_at(user, "/unit") ? json_text_at(user, "/unit") : "-");
	default:
		return cell_of_count(json_number_at(user, rates[column]));
	}
}

void put_users(int line, int lines, const struct view_disk *disk)
{
	static const struct column columns[] = {
		[PROCESS] = {" PROCESS", 0, 12, true},
		[PID] = {"PID", 6, 7},
		[IOS] = {"IOPS", 1, 4},
		[READ] = {"READ/s", 4},
		[WRITTEN] = {"WRITE/s", 3},
		[FLUSHES] = {"FLUSH/s", 8},
		[DISCARDED] = {"DISCARD/s", 9},
		[SLOW] = {"SLOW/s", 5},
		[MEAN] = {"MEAN", 7, 5},
		[UNIT] = {"UNIT", 2, 20, true, LONGEST_WORD},
	};
	struct user ranked[MOST_USERS + 1];
	size_t count = rank_users(disk, ranked);

	put_table(line, (struct text_table){columns, COUNT_OF(columns), user_cell, ranked}, 0,
		  count < (size_t)lines ? count : (size_t)lines - 1);
}
