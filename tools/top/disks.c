#include <langinfo.h>
#include <string.h>

#include "base/units.h"
#include "tools/top/sections.h"

enum {
	NAME,
	IOPS,
	BYTES,
	P50,
	P99,
	WAIT,
	FLUSH,
	DISCARD,
	QUEUE,
	THREADS,
	USED,
	LATENCY,
	VERDICT,
	ACTION,
	FORECASTER,
	SCORE,
	EXPECT,
	DODGED,
	HEALTH
};

static const struct column columns[] = {
	[NAME] = {" DISK", 0, 8, true},
	[IOPS] = {"IOPS", 4, 4},
	[BYTES] = {"BYTES/s", 5},
	[P50] = {"P50", 8, 5},
	[P99] = {"P99", 3, 5},
	[WAIT] = {"WAIT", 6, 5},
	[FLUSH] = {"FLUSH", 10},
	[DISCARD] = {"DISCARD", 13},
	[QUEUE] = {"QUEUE", 9},
	[THREADS] = {"THR", 15, 4},
	[USED] = {"USED", 14},
	[LATENCY] = {"LATENCY", 7, 7, true, 7},
	[VERDICT] = {"VERDICT", 1, 8, true},
	[ACTION] = {"", 2, 0, true}, /* with no heading, it takes no room while it is empty */
	[FORECASTER] = {"FORECASTER", 11, 0, true},
	[SCORE] = {"P/R %", 12, 7},
	[EXPECT] = {"EXPECT", 16},
	[DODGED] = {"DODGED %", 17},
	[HEALTH] = {"HEALTH", 2, 7, true},
};

struct choice {
	const struct view *view;
	size_t chosen;
};

static struct cell percents(json_object *object, const char *first, const char *second)
{
	return cell_of("%s/%s", cell_of_count(round(100 * json_number_at(object, first))).text,
		       cell_of_count(round(100 * json_number_at(object, second))).text);
}

struct cell cell_of_score(json_object *object)
{
	return percents(object, "/precision", "/recall");
}

/* On a log scale, of at least three doublings, so that jitter looks flat. */
static struct cell sparkline(const double *past_ns, int width)
{
	static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	static const char *const signs[] = {"_", ".", "-", "~", "=", "+", "*", "#"};
	const char *const *levels = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks : signs;
	struct cell cell = {0};
	char *end = cell.text;
	double low = NAN, high = NAN;

	for (int i = 0; i < width; i++) {
		low = fmin(low, past_ns[i]);
		high = fmax(high, past_ns[i]);
	}
	for (int i = width; i-- > 0;) {
		double level = fmin(8 * log2(past_ns[i] / low) / fmax(log2(high / low), 3), 7);

		end = stpcpy(end, isnan(past_ns[i]) ? " " : levels[(int)level]);
	}
	return cell;
}

/* Whatever needs attention says more than this moment's verdict. */
static struct cell verdict_of(json_object *status)
{
	struct cell condition = cell_of_word(json_text_at(status, "/condition"));

	if (json_at(status, "/unresponsive")) {
		struct cell reason = cell_of("%s", json_text_at(status, "/unresponsive"));

		reason.style = cell_of_word("sick").style;
		return reason;
	}
	if (json_object_get_boolean(json_at(status, "/stalled")) &&
	    strcmp(condition.text, "sick") != 0)
		return cell_of_word("stalled");
	return condition.style != A_NORMAL ? condition
					   : cell_of_word(json_text_at(status, "/state"));
}

static struct cell action_of(json_object *status)
{
	json_object *steered = json_at(status, "/steered");

	if (json_at(status, "/pause"))
		return cell_of_word("paused");
	for (size_t i = 0; i < json_length(steered); i++)
		if (!json_object_get_boolean(
			    json_at(json_object_array_get_idx(steered, i), "/dry_run")))
			return cell_of_word("steered");
	return cell_of("%s", json_length(steered) ? "dry run" : "");
}

static struct cell disk_cell(const void *context, size_t row, size_t column, int width)
{
	const struct choice *choice = context;
	const struct view_disk *disk = &choice->view->disks[row];
	json_object *status = disk->status;
	struct cell cell;

	switch (column) {
	case NAME:
		cell = cell_of("%c%s", row == choice->chosen ? '>' : ' ',
			       json_text_at(status, "/name"));
		cell.style = row == choice->chosen ? A_BOLD : A_NORMAL;
		return cell;
	case IOPS:
		return cell_of_count(round(disk->data.iops));
	case BYTES:
		return cell_of_count(round(disk->data.bytes_per_s));
	case P50:
		return cell_of_time(disk->data.p50_ns);
	case P99:
		return cell_of_time(disk->data.p99_ns);
	case WAIT:
		return cell_of_time(disk->data.wait_ns);
	case FLUSH:
	case DISCARD:
		return cell_of_time(disk->by_op[column == FLUSH ? IO_FLUSH : IO_DISCARD].p99_ns);
	case QUEUE:
	case THREADS:
		return cell_of_count(
			json_number_at(status, column == QUEUE ? "/pending" : "/threads"));
	case USED:
		return json_at(status, "/space_used")
			       ? cell_of("%.0f%%", 100 * json_number_at(status, "/space_used"))
			       : cell_of("-");
	case LATENCY:
		return sparkline(disk->past_p99_ns, width ? width : VIEW_SECONDS);
	case VERDICT:
		return verdict_of(status);
	case ACTION:
		return action_of(status);
	case FORECASTER:
		return cell_of("%s", json_text_at(status, "/forecaster"));
	case SCORE:
		return cell_of_score(status);
	case EXPECT:
		return cell_of_time(json_number_at(status, "/expected_ns"));
	case DODGED:
		return percents(status, "/dodged", "/rule/dodged");
	default:
		return cell_of_word(json_text_at(status, "/health"));
	}
}

void put_disks(int line, const struct view *view, size_t first, size_t end, size_t chosen)
{
	put_table(line,
		  (struct text_table){columns, COUNT_OF(columns), disk_cell,
				      &(struct choice){view, chosen}},
		  first, end);
}
