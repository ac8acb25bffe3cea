#include "tools/top/screen.h"

#include <locale.h>
#include <stdlib.h>

#include "tools/top/sections.h"

/* In the order in which they are drawn. */
enum { DISKS, FACTS, NOTES, OPS, USERS, STALLS, SECTIONS };

bool screen_start(void)
{
	const char *no_colour = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	if (!newterm(NULL, stdout, stdin))
		return false;
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	if (has_colors() && !(no_colour && *no_colour)) {
		start_color();
		use_default_colors();
		init_pair(PAIR_BAD, COLOR_RED, -1);
		init_pair(PAIR_DOUBTFUL, COLOR_YELLOW, -1);
	}
	return true;
}

/*
 * Each section gets the least that is of use, in the order of their importance, and then they take
 * what is left a line at a time. Returns the lines that are still spare.
 */
static int share_lines(const struct view *view, size_t chosen, int lines[SECTIONS])
{
	static const int by_importance[] = {DISKS, STALLS, FACTS, NOTES, USERS, OPS};
	const struct view_disk *disk = view->count ? &view->disks[chosen] : NULL;
	const int wanted[SECTIONS] = {1 + (int)view->count,
				      disk ? FACT_LINES : 0,
				      disk ? note_lines(view, disk) : 0,
				      disk ? op_lines(disk) : 0,
				      disk ? user_lines(disk) : 0,
				      stall_lines(view)};
	const int least[SECTIONS] = {2 + LINES / 5, FACT_LINES, 2, wanted[OPS], 3, 2};
	int spare = LINES - 1;

	for (size_t i = 0; i < SECTIONS; i++) {
		int section = by_importance[i],
		    need = least[section] < wanted[section] ? least[section] : wanted[section];

		lines[section] = need <= spare ? need : 0;
		spare -= lines[section];
	}
	for (int before = -1; spare != before;) {
		before = spare;
		for (size_t i = 0; i < SECTIONS; i++) {
			int section = by_importance[i];
			bool grows =
				spare > 0 && lines[section] && lines[section] < wanted[section];

			lines[section] += grows;
			spare -= grows;
		}
	}
	return spare;
}

void screen_draw(const struct view *view, size_t chosen, const char *problem)
{
	int lines[SECTIONS], spare = share_lines(view, chosen, lines), line = 1;
	size_t shown = lines[DISKS] > 1 ? (size_t)lines[DISKS] - 1 : 1,
	       first = chosen / shown * shown,
	       end = first + shown < view->count ? first + shown : view->count;
	struct cell title =
		problem ? cell_of("out of date: %s", problem)
			: cell_of("blkcast %s   disks %zu-%zu of %zu   up and down choose, q quits",
				  json_text_at(view->status, "/version"), first + (end > 0), end,
				  view->count);

	title.style = problem ? cell_of_word("failing").style : A_NORMAL;
	erase();
	put_line(0, title, (struct cell){""});
	for (int section = DISKS; section < SECTIONS; line += lines[section++]) {
		if (!lines[section])
			continue;
		/* A blank line sets the chosen disk's part off, if there is one to spare. */
		line += (section == FACTS || section == STALLS) && spare-- > 0;
		if (section == DISKS)
			put_disks(line, view, first, end, chosen);
		else if (section == FACTS)
			put_facts(line, lines[section], &view->disks[chosen]);
		else if (section == NOTES)
			put_notes(line, lines[section], view, &view->disks[chosen]);
		else if (section == OPS)
			put_ops(line, lines[section], &view->disks[chosen]);
		else if (section == USERS)
			put_users(line, lines[section], &view->disks[chosen]);
		else
			put_stalls(line, lines[section], view);
	}
	refresh();
}
