/* What happened in a trace: its stalls, and its timeline. */
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/stall/stall_json.h"
#include "model/stall/replay.h"
#include "tools/report/sections.h"
#include "tools/report/stall_list.h"
#include "tools/stored.h"

#define CLOSE_UPS 3
#define LEAST_CLOSE_UP_NS 4e9

/* The record of the stall that the agent kept this trace for, or NULL. */
static json_object *stall_kept_in(json_object *stalls, const char *path)
{
	char real[PATH_MAX];

	for (size_t i = 0; i < json_length(stalls); i++) {
		json_object *stall = json_object_array_get_idx(stalls, i);

		if (realpath(json_text_at(stall, "/trace"), real) && strcmp(real, path) == 0)
			return stall;
	}
	return NULL;
}

/*
 * A trace kept around a stall is too short to show what is usual for its disk, so while it lies in
 * the state directory the agent's own record is better. NULL for any other trace.
 */
static json_object *recorded_stalls(const char *path, struct axis time)
{
	char real[PATH_MAX], folder[PATH_MAX];
	struct error ignored;

	if (!realpath(path, real))
		return NULL;
	memcpy(folder, real, sizeof(folder));
	char *parent = dirname(folder);
	if (strcmp(basename(parent), STALLS_SUBDIR) != 0)
		return NULL;
	json_object *all =
		stored_read(RECORD_STALL, (struct stored_place){.state_dir = dirname(parent)},
			    (struct stored_filter){0}, &ignored);
	json_object *own = stall_kept_in(all, real), *stalls = own ? json_object_new_array() : NULL;
	for (size_t i = 0; own && i < json_length(all); i++) {
		json_object *stall = json_object_array_get_idx(all, i);

		if (json_object_equal(json_at(stall, "/id"), json_at(own, "/id")) &&
		    stall_overlaps(stall, time))
			json_object_array_add(stalls, json_object_get(stall));
	}
	json_object_put(all);
	return stalls;
}

static json_object *replayed_stalls(const struct timeline *timeline, struct error *err)
{
	struct stall_list list;

	if (stalls_of_trace(&list, timeline->trace, trace_owners(timeline->trace), STALL_LIMIT_NS,
			    err) < 0)
		return NULL;
	json_object *stalls = json_object_new_array();
	for (size_t i = 0; i < list.count; i++) {
		list.stalls[i].start_ns += timeline->offset_ns;
		list.stalls[i].end_ns += timeline->offset_ns;
		json_object_array_add(stalls,
				      stall_json(&list.stalls[i], &(struct stall_setting){0}));
	}
	free(list.stalls);
	return stalls;
}

static void put_summary(FILE *page, const struct timeline *timeline)
{
	struct trace_summary summary = trace_summarise(timeline->trace);
	int64_t from_ns = (int64_t)timeline->x.low;

	fputs("<p>", page);
	page_format(page, "%s I/O%s over %s", format_count(timeline->trace.count).text,
		    plural(timeline->trace.count),
		    long_duration(timeline->x.high - timeline->x.low).text);
	if (timeline->wall)
		page_format(page, ", from %s %s.", clock_text(from_ns, "%F %T").text,
			    clock_text(from_ns, "%Z").text);
	else
		page_text(page,
			  ". The trace has no time of day, so times count from its first I/O.");
	if (summary.unfinished)
		page_format(page, " The end of %s of them was not seen.",
			    format_count(summary.unfinished).text);
	if (summary.lost_events)
		page_text(
			page,
			" Some I/O is missing, as events were lost or only a sample was kept. Those times are grey, the counts are too low, and the load is estimated from the rest.");
	fputs("</p>\n", page);
}

static void put_stalls(FILE *page, json_object *stalls, bool recorded)
{
	json_object *listed = stalls_worst_in_order(stalls, STALLS_LISTED);
	size_t count = json_length(stalls);

	if (count) {
		page_element(page, "h2", "%zu stall%s", count, plural(count));
		stall_table(page, listed, STALLS_OF_TRACE);
		fputs("<p class=\"notes\">" TIME_LOST_MEANS, page);
		if (count > STALLS_LISTED)
			page_format(page, " Only the %d that lost most are listed.", STALLS_LISTED);
		if (recorded)
			page_format(
				page,
				" This is the agent's record of %s, which goes by more I/O than the trace holds.",
				json_text_at(listed, "/0/name"));
		fputs("</p>\n", page);
	} else {
		page_element(page, "h2", "No stall was found");
	}
	json_object_put(listed);
}

/* Of the worst stalls, where the whole trace is too long to show them well. */
static int draw_close_ups(FILE *page, const struct timeline *whole, struct error *err)
{
	json_object *listed = stalls_worst_in_order(whole->stalls, STALLS_LISTED),
		    *worst = stalls_worst(whole->stalls, CLOSE_UPS);
	int result = 0;

	for (size_t i = 0; result == 0 && i < json_length(listed); i++) {
		json_object *stall = json_object_array_get_idx(listed, i);
		double margin = fmax(stall_end(stall) - stall_start(stall), LEAST_CLOSE_UP_NS) / 2;
		struct timeline part = *whole;
		size_t rank = 0;

		part.x.low = fmax(stall_start(stall) - margin, whole->x.low);
		part.x.high = fmin(stall_end(stall) + margin, whole->x.high);
		while (rank < CLOSE_UPS && json_object_array_get_idx(worst, rank) != stall)
			rank++;
		if (rank == CLOSE_UPS ||
		    5 * (part.x.high - part.x.low) > whole->x.high - whole->x.low)
			continue;
		page_fold(page, "Stall #%zu, close up", i + 1);
		result = timeline_draw(page, &part, err);
		fputs("</details>\n", page);
	}
	json_object_put(listed);
	json_object_put(worst);
	return result;
}

int report_trace(FILE *page, struct timeline timeline, const char *path, bool *kept,
		 struct error *err)
{
	json_object *recorded = timeline.wall ? recorded_stalls(path, timeline.x) : NULL;

	*kept = recorded;
	timeline.stalls = recorded ? recorded : replayed_stalls(&timeline, err);
	if (!timeline.stalls)
		return -1;
	put_summary(page, &timeline);
	put_stalls(page, timeline.stalls, recorded);
	page_element(page, "h3", "Latency");
	int result = timeline_draw(page, &timeline, err);
	page_element(
		page, "p class=\"notes\"",
		"Latency includes any wait before the driver. A stronger colour is more I/Os, a long I/O is a line from its start to its end, and the dot is the slowest."
		" Each process's load has a scale of its own, with its peak on the left.");
	if (result == 0)
		result = draw_close_ups(page, &timeline, err);
	json_object_put(timeline.stalls);
	return result;
}
