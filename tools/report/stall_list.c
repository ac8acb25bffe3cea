#include "tools/report/stall_list.h"

#include <inttypes.h>
#include <string.h>

/* Not by JSON pointer, which would allocate at each step of a sort. */
static double figure(json_object *stall, const char *key)
{
	return stall ? json_object_get_double(json_object_object_get(stall, key)) : NAN;
}

double stall_start(json_object *stall)
{
	return 1e9 * figure(stall, "start_s");
}

double stall_end(json_object *stall)
{
	return stall_start(stall) + 1e9 * figure(stall, "duration_s");
}

bool stall_overlaps(json_object *stall, struct axis time)
{
	return stall_start(stall) <= time.high && stall_end(stall) >= time.low;
}

double stalls_lost_ns(json_object *stalls)
{
	double lost_ns = 0;

	for (size_t i = 0; i < json_length(stalls); i++)
		lost_ns += figure(json_object_array_get_idx(stalls, i), "lost_ns");
	return lost_ns;
}

static int by_start(const void *a, const void *b)
{
	double first = stall_start(*(json_object *const *)a),
	       second = stall_start(*(json_object *const *)b);

	return (first > second) - (first < second);
}

static int by_time_lost(const void *a, const void *b)
{
	double first = figure(*(json_object *const *)a, "lost_ns"),
	       second = figure(*(json_object *const *)b, "lost_ns");

	return first == second ? by_start(b, a) : first < second ? 1 : -1;
}

json_object *stalls_worst(json_object *stalls, size_t most)
{
	json_object *worst = json_object_new_array();
	size_t count = json_length(stalls);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(worst, json_object_get(json_object_array_get_idx(stalls, i)));
	json_object_array_sort(worst, by_time_lost);
	if (count > most)
		json_object_array_del_idx(worst, most, count - most);
	return worst;
}

json_object *stalls_worst_in_order(json_object *stalls, size_t most)
{
	json_object *worst = stalls_worst(stalls, most);

	json_object_array_sort(worst, by_start);
	return worst;
}

struct quantity long_duration(double ns)
{
	int64_t seconds = (int64_t)fmin(round(ns / 1e9), 1e12);
	struct quantity text;

	if (seconds < 60)
		return format_duration((int64_t)ns);
	int64_t unit = seconds < 3600	 ? 1
		       : seconds < 86400 ? 60
					 : 3600,
		parts = unit == 3600 ? 24 : 60;
	const char *names = unit == 1 ? "ms" : unit == 60 ? "hm" : "dh";
	snprintf(text.text, sizeof(text.text), "%" PRId64 "%c %" PRId64 "%c",
		 seconds / unit / parts, names[0], seconds / unit % parts, names[1]);
	return text;
}

static void put_note(FILE *page, const char *text)
{
	page_element(page, "div class=\"notes\"", "%s", text);
}

/* To be pasted into a shell, so a path with anything unusual in it is quoted. */
static void put_command(FILE *page, const char *trace)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
	const char *quote = trace[strspn(trace, plain)] ? "'" : "";

	fputs("<details><summary>Open its trace</summary><code>sudo blkcast report ", page);
	page_text(page, quote);
	for (const char *at = trace; *at; at++)
		page_text(page, *at == '\'' ? "'\\''" : (char[]){*at, '\0'});
	page_text(page, quote);
	fputs(" -o stall.html</code></details>", page);
}

static void put_cause(FILE *page, json_object *stall, enum stall_columns columns)
{
	const char *explanation = json_text_at(stall, "/explanation"),
		   *trace = json_text_at(stall, "/trace");
	int word = (int)strcspn(explanation, ":");

	fputs("<td><strong>", page);
	page_format(page, "%.*s", word, explanation);
	fputs("</strong>", page);
	page_text(page, explanation + word);
	if (json_object_get_boolean(json_at(stall, "/open")))
		put_note(page, columns == STALLS_OF_TRACE ? "It had not ended when the trace did."
							  : "It has not ended.");
	if (json_at(stall, "/cut_short"))
		page_element(page, "div class=\"notes\"", "Its end was not seen: %s.",
			     json_text_at(stall, "/cut_short"));
	if (json_object_get_boolean(json_at(stall, "/has_gap")))
		put_note(page, "Events were lost, so its figures are too low.");
	if (*trace && columns != STALLS_OF_TRACE)
		put_command(page, trace);
	fputs("</td>", page);
}

static void put_row(FILE *page, json_object *stall, size_t number, enum stall_columns columns)
{
	fputs("<tr>", page);
	if (columns == STALLS_OF_TRACE)
		fprintf(page, "<td class=\"mark\">#%zu</td>", number);
	if (stall_start(stall) >= UNIX_TIME_FROM_NS)
		page_element(page, "td", "%s",
			     clock_text((int64_t)stall_start(stall),
					columns == STALLS_OF_TRACE ? "%T" : "%b %-d %T")
				     .text);
	else
		page_element(page, "td", "%.1fs", stall_start(stall) / 1e9);
	if (columns == STALLS_OF_HOST) {
		fputs("<td>", page);
		page_element(page, "strong", "%s", json_text_at(stall, "/name"));
		if (json_at(stall, "/mounts/0"))
			put_note(page, json_text_at(stall, "/mounts/0"));
		fputs("</td>", page);
	}
	page_cell(page, "Lasted", long_duration(stall_end(stall) - stall_start(stall)).text);
	page_cell(page, "Worst", long_duration(figure(stall, "worst_ns")).text);
	page_cell(page, "Lost", long_duration(figure(stall, "lost_ns")).text);
	page_cell(page, "Delayed", json_text_at(stall, "/delayed_text"));
	put_cause(page, stall, columns);
	fputs("</tr>\n", page);
}

void stall_table(FILE *page, json_object *stalls, enum stall_columns columns)
{
	fprintf(page,
		"<table class=\"cards\"><tr>%s<th>Began%s<th>Lasted<th>Worst I/O<th>Time lost<th>Delayed I/Os<th>Cause</tr>\n",
		columns == STALLS_OF_TRACE ? "<th>" : "",
		columns == STALLS_OF_HOST ? "<th>Disk" : "");
	for (size_t i = 0; i < json_length(stalls); i++)
		put_row(page, json_object_array_get_idx(stalls, i), i + 1, columns);
	fputs("</table>\n", page);
}
