#include "tools/top/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

#define DETAIL_LINES 11	 /* under the table, when there is room */
#define FIXED_COLUMNS 73 /* all of a row but its sparkline, on a narrow screen */
#define WIDE_FROM 100
#define ESTIMATES_FROM 110
#define ESTIMATE_COLUMNS 16 /* what a wide screen adds for EXPECT and DODGED */

enum { PLAIN, BAD, DOUBTFUL };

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
		init_pair(BAD, COLOR_RED, -1);
		init_pair(DOUBTFUL, COLOR_YELLOW, -1);
	}
	return true;
}

/* Never past the end of the line, where curses would go on to the next. */
PRINTF_LIKE(2) static void put(attr_t style, const char *format, ...)
{
	int room = COLS - 1 - getcurx(stdscr);
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	attrset((int)style);
	if (room > 0)
		addnstr(text, room);
	attrset(A_NORMAL);
}

static attr_t style_of(const char *word)
{
	if (strcmp(word, "slow") == 0 || strcmp(word, "sick") == 0 || strcmp(word, "failing") == 0)
		return A_BOLD | COLOR_PAIR(BAD);
	if (strcmp(word, "warning") == 0 || strcmp(word, "unproven") == 0 ||
	    strcmp(word, "at_limit") == 0)
		return A_BOLD | COLOR_PAIR(DOUBTFUL);
	return A_NORMAL;
}

/* At most three digits and a unit. Each unit is a thousand of the one before. */
static struct quantity brief(double value, const char *const *units)
{
	struct quantity text = {"-"};

	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	if (!isnan(value))
		snprintf(text.text, sizeof(text.text), "%.*f%s",
			 value < 9.95 && value != floor(value), value, *units);
	return text;
}

static struct quantity brief_count(double value)
{
	return brief(value, (const char *const[]){"", "k", "M", "G", NULL});
}

static struct quantity brief_time(double ns)
{
	return brief(ns / 1000, (const char *const[]){"us", "ms", "s", NULL});
}

static struct quantity score_of(json_object *object)
{
	struct quantity text;

	snprintf(text.text, sizeof(text.text), "%.3s/%.3s",
		 brief_count(round(100 * json_number_at(object, "/precision"))).text,
		 brief_count(round(100 * json_number_at(object, "/recall"))).text);
	return text;
}

static struct quantity percent_at(json_object *status, const char *pointer)
{
	double share = json_number_at(status, pointer);
	struct quantity text = {"-"};

	if (!isnan(share))
		snprintf(text.text, sizeof(text.text), "%.0f%%", 100 * share);
	return text;
}

/* The forecaster's and the rule's, in percent. */
static struct quantity dodged_of(json_object *status)
{
	struct quantity text;

	snprintf(text.text, sizeof(text.text), "%.3s/%.3s",
		 brief_count(round(100 * json_number_at(status, "/dodged"))).text,
		 brief_count(round(100 * json_number_at(status, "/rule/dodged"))).text);
	return text;
}

/* On a log scale, of at least three doublings, so that jitter looks flat. */
static void put_sparkline(const double *past_ns, int width)
{
	static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	bool unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	double low = NAN, high = NAN;

	for (int i = 0; i < width; i++) {
		low = fmin(low, past_ns[i]);
		high = fmax(high, past_ns[i]);
	}
	for (int i = width; i-- > 0 && getcurx(stdscr) < COLS - 1;) {
		double level = fmin(8 * log2(past_ns[i] / low) / fmax(log2(high / low), 3), 7);

		if (isnan(past_ns[i]))
			addch(' ');
		else if (unicode)
			addstr(blocks[(int)level]);
		else
			addch((chtype) "_.-~=+*#"[(int)level]);
	}
}

struct layout {
	int name, spark, forecaster;
	bool estimates;
};

static void put_heading(struct layout layout)
{
	put(A_REVERSE, " %-*s%5s %5s %5s %5s %3s %4s %-*.*s %-8s %-*.*s %7s", layout.name, "DISK",
	    "IOPS", "P50", "P99", "QUEUE", "THR", "USED", layout.spark, layout.spark, "LATENCY",
	    "VERDICT", layout.forecaster, layout.forecaster,
	    layout.forecaster > 4 ? "FORECASTER" : "BY", "P/R %");
	if (layout.estimates)
		put(A_REVERSE, " %6s %8s", "EXPECT", "DODGED %");
	put(A_REVERSE, " %-*s", COLS, "HEALTH");
}

static void put_disk(const struct view_disk *disk, struct layout layout, bool chosen)
{
	json_object *status = disk->status;
	const char *condition = json_text_at(status, "/condition");
	/* A condition that needs attention says more than this moment's verdict. */
	const char *verdict =
		style_of(condition) != A_NORMAL ? condition : json_text_at(status, "/state");
	const char *forecaster = json_text_at(status, "/forecaster"),
		   *health = json_text_at(status, "/health");
	double used = json_number_at(status, "/space_used");

	put(chosen ? A_BOLD : A_NORMAL, "%c%-*.*s", chosen ? '>' : ' ', layout.name, layout.name,
	    json_text_at(status, "/name"));
	put(A_NORMAL, "%5s %5s %5s %5s %3s %3s%c ", brief_count(round(disk->iops)).text,
	    brief_time(disk->p50_ns).text, brief_time(disk->p99_ns).text,
	    brief_count(json_number_at(status, "/pending")).text,
	    brief_count(json_number_at(status, "/threads")).text,
	    brief_count(round(100 * used)).text, isnan(used) ? ' ' : '%');
	put_sparkline(disk->past_p99_ns, layout.spark);
	put(style_of(verdict), " %-8s", verdict);
	put(A_NORMAL, " %-*.*s %7s", layout.forecaster, layout.forecaster,
	    (int)strlen(forecaster) > layout.forecaster ? "net" : forecaster,
	    score_of(status).text);
	if (layout.estimates)
		put(A_NORMAL, " %6s %8s", brief_time(json_number_at(status, "/expected_ns")).text,
		    dodged_of(status).text);
	put(style_of(health), " %s", health);
}

/* The one with the most of `field` after `before`, in an order that has no ties. */
static json_object *next_user(json_object *users, const char *field, json_object *before)
{
	json_object *best = NULL;
	bool passed = !before;

	for (size_t i = 0; i < json_length(users); i++) {
		json_object *user = json_object_array_get_idx(users, i);
		double own = json_number_at(user, field),
		       limit = before ? json_number_at(before, field) : INFINITY;

		if (own >= 0.05 && (own < limit || (own == limit && passed)) &&
		    (!best || own > json_number_at(best, field)))
			best = user;
		passed |= user == before;
	}
	return best;
}

static void put_users(json_object *users, int line, int column, const char *title,
		      const char *field, const char *unit)
{
	if (move(line, column) == OK)
		put(A_REVERSE, " %-15s %7s %7s %6s", title, "PID", unit, "IOPS");
	for (json_object *user = NULL; ++line < LINES && (user = next_user(users, field, user));)
		if (move(line, column) == OK)
			put(A_NORMAL, " %-15.15s %7.0f %7s %6s", json_text_at(user, "/name"),
			    json_number_at(user, "/pid"),
			    brief_count(json_number_at(user, field)).text,
			    brief_count(json_number_at(user, "/ios")).text);
}

static void put_detail(json_object *status, int line)
{
	double threshold_ns = json_number_at(status, "/threshold_ns"),
	       risk = json_number_at(status, "/risk"),
	       slowness = json_number_at(status, "/slowness");
	const char *condition = json_text_at(status, "/condition");
	const char *health = json_text_at(status, "/health"),
		   *reason = json_text_at(status, "/reasons/0");

	move(line, 0);
	put(A_BOLD, "%s: ", json_text_at(status, "/name"));
	put(A_NORMAL, "%s, slow over %s; the rule's P/R %s; %s errors, %s lost",
	    json_text_at(status, "/forecaster"),
	    brief_time(threshold_ns > 0 ? threshold_ns : NAN).text,
	    score_of(json_at(status, "/rule")).text,
	    brief_count(json_number_at(status, "/errors")).text,
	    brief_count(json_number_at(status, "/lost")).text);
	move(line + 1, 0);
	put(A_NORMAL, "a read now: %s; lateness dodged %s, by the rule %s, by chance 10%%",
	    brief_time(json_number_at(status, "/expected_ns")).text,
	    percent_at(status, "/dodged").text, percent_at(status, "/rule/dodged").text);
	move(line + 2, 0);
	put(style_of(condition), "condition %s", condition);
	if (!isnan(slowness))
		put(A_NORMAL, ": its I/O takes %.1f times as long as it should", slowness);
	move(line + 3, 0);
	put(style_of(health), "health %s", health);
	if (!isnan(risk))
		put(A_NORMAL, ", risk %.1f%%", 100 * risk);
	put(A_NORMAL, ": %s", *reason ? reason : json_text_at(status, "/basis"));
	put_users(json_at(status, "/users"), line + 4, 0, "KEPT WAITING", "/slow_ios", "SLOW/s");
	put_users(json_at(status, "/users"), line + 4, 40, "LOADING IT", "/bytes", "BYTES/s");
}

void screen_draw(const struct view *view, size_t chosen, const char *problem)
{
	struct layout layout = COLS >= WIDE_FROM ? (struct layout){12, COLS - FIXED_COLUMNS - 10,
								   10, COLS >= ESTIMATES_FROM}
						 : (struct layout){8, COLS - FIXED_COLUMNS, 4};
	bool detailed = LINES >= DETAIL_LINES + 4 && view->count;
	int room = LINES - 2 - (detailed ? DETAIL_LINES : 0);
	size_t shown = room < 1 ? 1 : (size_t)room, first = chosen / shown * shown,
	       last = first + shown;

	if (layout.estimates)
		layout.spark -= ESTIMATE_COLUMNS;
	layout.spark = layout.spark < 0		     ? 0
		       : layout.spark > VIEW_SECONDS ? VIEW_SECONDS
						     : layout.spark;
	last = last < view->count ? last : view->count;
	erase();
	if (problem)
		put(style_of("failing"), "out of date: %s", problem);
	else
		put(A_NORMAL, "blkcast %s   disks %zu-%zu of %zu   up and down choose, q quits",
		    json_text_at(view->status, "/version"), first + (last > 0), last, view->count);
	if (move(1, 0) == OK)
		put_heading(layout);
	for (size_t i = first; i < last && move(2 + (int)(i - first), 0) == OK; i++)
		put_disk(&view->disks[i], layout, i == chosen);
	if (detailed)
		put_detail(view->disks[chosen].status,
			   3 + (int)(view->count < shown ? view->count : shown));
	refresh();
}
