#include <curses.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "base/clock.h"
#include "tools/command.h"
#include "tools/top/screen.h"

#define PERIOD_NS NS_PER_S

static const struct usage_text usage = {
	"blkcast top",
	"[--run-dir DIR]",
	"Shows each disk's load, latency, verdict and health, once a second. WAIT is the mean time\n"
	"before the driver, and LATENCY is the p99 over time. Below are the chosen disk's reads,\n"
	"writes, flushes and discards, the processes that use it, and the latest stalls of any disk.\n"
	"A wider terminal shows more columns. Needs root, or the agent's group.",
};

/* Returns false to quit. */
static bool obey(int key, size_t count, size_t *chosen)
{
	if (key == KEY_DOWN || key == 'j')
		++*chosen;
	if ((key == KEY_UP || key == 'k') && *chosen)
		--*chosen;
	if (*chosen >= count)
		*chosen = count ? count - 1 : 0;
	return key != 'q' && key != 'Q' && isatty(STDIN_FILENO);
}

static void watch(struct view *view, const char *run_dir)
{
	int64_t updated_ns = clock_now_ns(), due_ns = updated_ns + PERIOD_NS / 4;
	bool current = true;
	size_t chosen = 0;
	struct error err;

	for (int key = ERR; obey(key, view->count, &chosen);) {
		screen_draw(view, chosen, current ? NULL : err.text);
		timeout((int)fmax((double)(due_ns - clock_now_ns()) / NS_PER_MS + 1, 0));
		key = getch();
		if (clock_now_ns() < due_ns)
			continue;
		json_object *status = command_ask(run_dir, "top", &err);
		int64_t now_ns = clock_now_ns();
		current = status && (view_update(view, status,
						 (double)(now_ns - updated_ns) / NS_PER_S) == 0 ||
				     !fail_no_memory(&err));
		updated_ns = current ? now_ns : updated_ns;
		due_ns = now_ns + PERIOD_NS;
	}
}

static int show(const char *run_dir, struct error *err)
{
	struct view view = {0};
	json_object *status = command_ask(run_dir, "top", err);
	int result = !status ? -1 : view_update(&view, status, 0) < 0 ? fail_no_memory(err) : 0;

	if (result == 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		result = fail(err,
			      "top needs a terminal; for a script, use `blkcast status --json`");
	if (result == 0 && !screen_start())
		result = fail(err,
			      "the terminal's type is not known; set TERM, for example to vt100");
	if (result == 0) {
		watch(&view, run_dir);
		endwin();
	}
	view_free(&view);
	return result;
}

int command_top(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR;
	const struct option_row table[] = {RUN_DIR_OPTION_ROW(run_dir), {0}};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	return status != OPTIONS_PARSED ? status : command_exit(show(run_dir, &err), &err);
}
