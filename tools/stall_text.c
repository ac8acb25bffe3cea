#include "tools/stall_text.h"

#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "tools/stall_fold.h"

#define MOST_COLUMNS 10

struct cell {
	char text[PATH_MAX];
};

/* Names are anyone's choice, and a file may be damaged, so nothing is printed as it stands. */
PRINTF_LIKE(1) static struct cell cell_of(const char *format, ...)
{
	struct cell raw, cell;
	va_list values;

	va_start(values, format);
	vsnprintf(raw.text, sizeof(raw.text), format, values);
	va_end(values);
	text_copy_printable(cell.text, sizeof(cell.text), raw.text);
	return cell;
}

static double number_at(json_object *object, const char *pointer)
{
	double number = json_number_at(object, pointer);

	return isfinite(number) ? fmax(fmin(number, 9e18), -9e18) : 0;
}

static bool flag_at(json_object *object, const char *pointer)
{
	return json_object_get_boolean(json_at(object, pointer));
}

static struct quantity format_span(double ns)
{
	struct quantity out;
	int64_t seconds = llround(fmin(fmax(ns / NS_PER_S, 0), 1e12));

	if (seconds < 120)
		return format_duration(llround(fmax(ns, 0)));
	if (seconds < 3600)
		snprintf(out.text, sizeof(out.text), "%dm%02ds", (int)(seconds / 60),
			 (int)(seconds % 60));
	else
		snprintf(out.text, sizeof(out.text), "%lldh%02dm", (long long)(seconds / 3600),
			 (int)(seconds / 60 % 60));
	return out;
}

static struct quantity span_at(json_object *object, const char *pointer)
{
	return format_span(number_at(object, pointer));
}

static struct cell local_time(time_t time, const char *format)
{
	struct cell cell = {"?"};
	struct tm parts;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	if (localtime_r(&time, &parts))
		strftime(cell.text, sizeof(cell.text), format, &parts);
#pragma GCC diagnostic pop
	return cell;
}

static struct cell time_of(json_object *stall, const char *pointer, const char *format)
{
	double time_s = number_at(stall, pointer);

	return json_at(stall, "/start") ? local_time((time_t)time_s, format)
					: cell_of("+%.1fs", time_s);
}

static struct cell start_of(json_object *stall, const char *format)
{
	return time_of(stall, "/start_s", format);
}

/* A table is filled twice: to measure its columns, and then to print them. */
struct columns {
	int widths[MOST_COLUMNS];
	bool printing;
	const char *indent;
};

static int width_of(const char *text)
{
	static locale_t utf8;
	wchar_t wide[sizeof(struct cell)];

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	size_t count = mbstowcs(wide, text, COUNT_OF(wide));
	int width = count < COUNT_OF(wide) ? wcswidth(wide, count) : -1;
	uselocale(before);
	return width < 0 ? (int)strlen(text) : width;
}

/* A cell that is NULL is left out. */
static void put_row(struct columns *columns, const char *const *cells, size_t count)
{
	if (columns->printing)
		fputs(columns->indent, stdout);
	for (size_t i = 0; i < count; i++) {
		if (!cells[i])
			continue;
		int width = width_of(cells[i]);
		if (width > columns->widths[i])
			columns->widths[i] = width;
		if (columns->printing && i + 1 < count)
			printf("%s%*s", cells[i], columns->widths[i] - width + 2, "");
		else if (columns->printing)
			puts(cells[i]);
	}
}

#define PUT_ROW(columns, ...)                                \
	put_row(columns, (const char *const[]){__VA_ARGS__}, \
		COUNT_OF(((const char *const[]){__VA_ARGS__})))

/* An OSD has no mount, and stands in for one. */
static struct cell mount_of(json_object *stall)
{
	json_object *names = json_at(stall, json_at(stall, "/mounts/0") ? "/mounts" : "/osds");
	size_t count = json_length(names);

	if (count > 1)
		return cell_of("%s +%zu", json_text_at(names, "/0"), count - 1);
	return cell_of("%s", count ? json_text_at(names, "/0") : "-");
}

static struct cell lasted(json_object *stall)
{
	return cell_of("%s%s", format_span(number_at(stall, "/duration_s") * NS_PER_S).text,
		       flag_at(stall, "/open")	      ? ", open"
		       : json_at(stall, "/cut_short") ? "+"
						      : "");
}

static bool all_began_today(json_object *stalls)
{
	struct cell today = local_time(time(NULL), "%F");

	for (size_t i = 0; i < json_length(stalls); i++)
		if (strcmp(start_of(json_object_array_get_idx(stalls, i), "%F").text, today.text) !=
		    0)
			return false;
	return true;
}

struct table_layout {
	const char *time_format;
	bool with_count, with_lost;
};

static void put_stall(struct columns *columns, json_object *stall, struct table_layout layout)
{
	double count = fmax(number_at(stall, "/count"), 1);
	struct cell times = cell_of("%.0f", count),
		    until = count > 1 ? time_of(stall, "/until_s", layout.time_format)
				      : cell_of("-");
	struct quantity lost = span_at(stall, "/lost_ns");

	PUT_ROW(columns, start_of(stall, layout.time_format).text,
		cell_of("%s", json_text_at(stall, "/name")).text, mount_of(stall).text,
		layout.with_count ? times.text : NULL, layout.with_count ? until.text : NULL,
		lasted(stall).text, span_at(stall, "/worst_ns").text,
		layout.with_lost ? lost.text : NULL,
		cell_of("%s", json_text_at(stall, "/delayed_text")).text,
		cell_of("%s", json_text_at(stall, "/explanation")).text);
}

void stall_text_print_table(json_object *stalls, bool ranked)
{
	json_object *rows = ranked ? json_object_get(stalls) : stall_fold(stalls);
	struct table_layout layout = {.time_format = all_began_today(stalls) ? "%T" : "%F %T",
				      .with_count = json_length(rows) < json_length(stalls),
				      .with_lost = ranked};
	struct columns columns = {.indent = ""};

	for (int pass = 0; pass < 2; pass++, columns.printing = true) {
		PUT_ROW(&columns, "TIME", "DISK", "MOUNT", layout.with_count ? "COUNT" : NULL,
			layout.with_count ? "UNTIL" : NULL, "LASTED", "WORST",
			layout.with_lost ? "LOST" : NULL, "DELAYED", "CAUSE");
		for (size_t i = 0; i < json_length(rows); i++)
			put_stall(&columns, json_object_array_get_idx(rows, i), layout);
	}
	json_object_put(rows);
}

static struct cell format_rate(double ios, double bytes)
{
	if (ios == 0)
		return cell_of("none");
	if (bytes == 0)
		return cell_of("%.*f/s", ios < 10, ios);
	return cell_of("%.*f/s, %s/s", ios < 10, ios, format_bytes(bytes).text);
}

static struct cell rate_during(json_object *load)
{
	return format_rate(number_at(load, "/ios_per_s"), number_at(load, "/bytes_per_s"));
}

static struct cell usual_rate(json_object *load)
{
	return format_rate(number_at(load, "/usual_ios_per_s"),
			   number_at(load, "/usual_bytes_per_s"));
}

static struct cell text_or_dash(json_object *object, const char *pointer)
{
	return cell_of("%s", *json_text_at(object, pointer) ? json_text_at(object, pointer) : "-");
}

static struct cell pid_of(json_object *process)
{
	double pid = number_at(process, "/pid");

	return pid > 0 ? cell_of("%.0f", pid) : cell_of("-");
}

static void put_victims(struct columns *columns, json_object *victims)
{
	PUT_ROW(columns, "VICTIM", "PID", "DELAYED", "LOST", "CGROUP");
	for (size_t i = 0; i < json_length(victims); i++) {
		json_object *victim = json_object_array_get_idx(victims, i);

		PUT_ROW(columns, text_or_dash(victim, "/name").text, pid_of(victim).text,
			cell_of("%.0f", number_at(victim, "/delayed")).text,
			span_at(victim, "/lost_ns").text, text_or_dash(victim, "/cgroup").text);
	}
}

static void put_surges(struct columns *columns, const char *heading, json_object *culprits)
{
	PUT_ROW(columns, heading, "PID", "OP", "DURING", "USUAL", "BEGAN", "CGROUP");
	for (size_t i = 0; i < json_length(culprits); i++) {
		json_object *culprit = json_object_array_get_idx(culprits, i);
		double lead_ns = number_at(culprit, "/lead_ns");

		PUT_ROW(columns, text_or_dash(culprit, "/name").text, pid_of(culprit).text,
			text_or_dash(culprit, "/op").text, rate_during(culprit).text,
			usual_rate(culprit).text,
			lead_ns == 0
				? "with it"
				: (const char *)cell_of("%s %s", format_span(fabs(lead_ns)).text,
							lead_ns > 0 ? "before" : "after")
					  .text,
			text_or_dash(culprit, "/cgroup").text);
	}
}

static void put_culprits(struct columns *columns, json_object *culprits)
{
	put_surges(columns, "CULPRIT", culprits);
}

static void put_suspects(struct columns *columns, json_object *suspects)
{
	put_surges(columns, "SUSPECT", suspects);
}

static void put_loads(struct columns *columns, json_object *loads)
{
	static const char *const ops[] = {"/read", "/write", "/flush", "/discard"};

	PUT_ROW(columns, "DISK LOAD", "DURING", "USUAL");
	for (size_t i = 0; i < COUNT_OF(ops); i++)
		PUT_ROW(columns, ops[i] + 1, rate_during(json_at(loads, ops[i])).text,
			usual_rate(json_at(loads, ops[i])).text);
}

static void print_part(void (*put)(struct columns *, json_object *), json_object *part)
{
	struct columns columns = {.indent = "  "};

	if (!part || (json_object_is_type(part, json_type_array) && json_length(part) == 0))
		return;
	putchar('\n');
	for (int pass = 0; pass < 2; pass++, columns.printing = true)
		put(&columns, part);
}

static void print_fact(const char *label, const char *text)
{
	if (*text)
		printf("  %-9s%s\n", label, cell_of("%s", text).text);
}

void stall_text_print_evidence(json_object *stall)
{
	json_object *mounts = json_at(stall, "/mounts"), *osds = json_at(stall, "/osds");
	const char *cut_short = json_text_at(stall, "/cut_short");

	puts(cell_of("%s  %s  %s", start_of(stall, "%F %T %Z").text, json_text_at(stall, "/name"),
		     json_text_at(stall, "/explanation"))
		     .text);
	print_fact("Disk", json_text_at(stall, "/id"));
	for (size_t i = 0; i < json_length(mounts); i++)
		print_fact("Mount", json_text_at(json_object_array_get_idx(mounts, i), ""));
	for (size_t i = 0; i < json_length(osds); i++)
		print_fact("OSD", json_text_at(json_object_array_get_idx(osds, i), ""));
	print_fact("Lasted", cell_of("%s%s%s", lasted(stall).text,
				     *cut_short ? "; its end was not seen, as " : "", cut_short)
				     .text);
	print_fact("Delayed", cell_of("%.0f I/Os, which lost %s in all; the worst took %s",
				      number_at(stall, "/delayed"), span_at(stall, "/lost_ns").text,
				      span_at(stall, "/worst_ns").text)
				      .text);
	if (json_at(stall, "/parts"))
		print_fact(
			"Spent",
			cell_of("%s before the driver, %s in service, %s on the load and %s on the device",
				span_at(stall, "/parts/wait_ns").text,
				span_at(stall, "/parts/service_ns").text,
				span_at(stall, "/parts/load_ns").text,
				span_at(stall, "/parts/device_ns").text)
				.text);
	if (number_at(stall, "/frozen_ns") > 0)
		print_fact("Frozen", cell_of("%s, in which I/O waited and none ended",
					     span_at(stall, "/frozen_ns").text)
					     .text);
	if (number_at(stall, "/failed") > 0)
		print_fact("Failed", cell_of("%.0f I/Os", number_at(stall, "/failed")).text);
	if (flag_at(stall, "/has_gap"))
		print_fact("Gap", "events were lost, so these sums are too low");
	print_fact("Trace", json_text_at(stall, "/trace"));
	print_part(put_victims, json_at(stall, "/victims"));
	print_part(put_culprits, json_at(stall, "/culprits"));
	print_part(put_suspects, json_at(stall, "/suspects"));
	print_part(put_loads, json_at(stall, "/load"));
}
