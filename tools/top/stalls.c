#include <time.h>

#include "base/units.h"
#include "tools/top/sections.h"

#define TIME_OF_DAY_FOR_S 72000 /* an older stall has its date instead */

enum { BEGAN, DISK, LASTED, WORST, DELAYED, CAUSE };

static struct cell began(json_object *stall)
{
	time_t start = (time_t)json_number_at(stall, "/start_s");
	struct cell cell = {0};
	struct tm parts;

	if (localtime_r(&start, &parts))
		strftime(cell.text, sizeof(cell.text),
			 time(NULL) - start < TIME_OF_DAY_FOR_S ? " %T" : " %b %d", &parts);
	return cell;
}

static struct cell stall_cell(const void *context, size_t row, size_t column, int width)
{
	json_object *stall = json_object_array_get_idx(context, row);
	bool open = json_object_get_boolean(json_at(stall, "/open"));
	struct cell cell;

	switch (column) {
	case BEGAN:
		return began(stall);
	case DISK:
		return cell_of("%s", json_text_at(stall, "/name"));
	case LASTED:
		cell = cell_of("%s%s",
			       cell_of_time(1e9 * json_number_at(stall, "/duration_s")).text,
			       open ? "+" : "");
		cell.style = open ? cell_of_word("stalled").style : A_NORMAL;
		return cell;
	case WORST:
		return cell_of_time(json_number_at(stall, "/worst_ns"));
	default:
		return cell_of("%s", json_text_at(stall, column == DELAYED ? "/delayed_text"
									   : "/explanation"));
	}
}

int stall_lines(const struct view *view)
{
	size_t count = json_length(json_at(view->status, "/stalls"));

	return count ? 1 + (int)count : 0;
}

void put_stalls(int line, int lines, const struct view *view)
{
	static const struct column columns[] = {
		[BEGAN] = {" STALL AT", 0, 0, true},
		[DISK] = {"DISK", 1, 0, true},
		[LASTED] = {"LASTED", 2},
		[WORST] = {"WORST", 4},
		[DELAYED] = {"DELAYED", 5, 14, true, 32},
		[CAUSE] = {"CAUSE", 3, 13, true, 40},
	};

	put_table(line,
		  (struct text_table){columns, COUNT_OF(columns), stall_cell,
				      json_at(view->status, "/stalls")},
		  0, (size_t)lines - 1);
}
