#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/stall/stall_json.h"
#include "base/log.h"
#include "base/text.h"
#include "model/stall/replay.h"
#include "tools/command.h"
#include "tools/stall_text.h"
#include "tools/stored.h"

static const struct usage_text usage = {
	"blkcast stalls",
	"[TRACE...] [OPTION...]",
	"Lists the times that a disk stalled: for how long, who was delayed, and why. It asks the\n"
	"agent, or reads its files if it is not running. Given traces, it finds their stalls.\n"
	"A TIME is a time ago such as 12h, a time of day such as 03:00, or a date such as\n"
	"\"2027-01-31 03:00\". Times are local unless they name a zone.\n\n"
	"  blkcast stalls --since 12h\n"
	"  blkcast stalls --at 03:00:07",
	0,
	OPTIONS_MAX_LIST,
};

struct request {
	struct stored_place place;
	struct stored_filter filter;
	const char *since, *until, *at;
	uint64_t worst;
	int64_t limit_ns; /* 0 if not given */
	bool evidence, json;
};

static int add_trace(json_object *all, const char *path, int64_t limit_ns, struct error *err)
{
	struct stall_list list = {0};
	struct trace trace;

	if (trace_load(&trace, path, err) < 0)
		return -1;
	int result = stalls_of_trace(&list, trace, trace_owners(trace), limit_ns, err);
	for (size_t i = 0; result == 0 && i < list.count; i++) {
		char name[NAME_MAX + 1];

		text_copy_printable(name, sizeof(name), basename(path));
		json_object *stall = stall_json(
			&list.stalls[i], &(struct stall_setting){name, NULL, NULL, trace.wall_ns});
		if (list.stalls[i].open)
			stall_json_cut_short(stall, "the trace ended");
		json_put_text(stall, "trace", path);
		json_object_array_add(all, stall);
	}
	free(list.stalls);
	trace_free(&trace);
	return result < 0 ? fail_at(err, "%s", path) : 0;
}

static json_object *find_in_traces(char *const *paths, struct stored_filter filter,
				   int64_t limit_ns, struct error *err)
{
	json_object *all = json_object_new_array();

	for (; *paths; paths++) {
		size_t first = json_length(all);
		int result = add_trace(all, *paths, limit_ns, err);

		if (first < json_length(all) && (filter.since_s != 0 || filter.until_s != 0) &&
		    !json_at(json_object_array_get_idx(all, first), "/start"))
			result = fail(err, "%s: it has no wall-clock times to compare a TIME with",
				      *paths);
		if (result < 0) {
			json_object_put(all);
			return NULL;
		}
	}
	return stored_select(all, filter);
}

/* Stored stalls were found with the agent's limit, so a higher one can only leave some out. */
static json_object *without_shorter(json_object *stalls, int64_t limit_ns)
{
	json_object *kept = json_object_new_array();

	for (size_t i = 0; i < json_length(stalls); i++) {
		json_object *stall = json_object_array_get_idx(stalls, i);
		double duration_ns = json_number_at(stall, "/duration_s") * NS_PER_S;

		if (duration_ns >= (double)limit_ns * 10 || json_number_at(stall, "/failed") > 0 ||
		    json_number_at(stall, "/worst_ns") >= (double)limit_ns ||
		    strcmp(json_text_at(stall, "/cause"), stall_cause_name(CAUSE_RESET)) == 0)
			json_object_array_add(kept, json_object_get(stall));
	}
	json_object_put(stalls);
	return kept;
}

static int by_time_lost(const void *left, const void *right)
{
	double a = json_number_at(*(json_object *const *)left, "/lost_ns"),
	       b = json_number_at(*(json_object *const *)right, "/lost_ns");

	return (a < b) - (a > b);
}

static void print(json_object *stalls, const struct request *request)
{
	size_t count = json_length(stalls);

	if (request->worst)
		json_object_array_sort(stalls, by_time_lost);
	if (request->worst && count > request->worst)
		json_object_array_del_idx(stalls, request->worst, count - request->worst);
	if (request->json) {
		puts(count ? json_object_to_json_string_ext(stalls, JSON_FOR_PEOPLE) : "[]");
	} else if (count == 0) {
		log_line("no stalls%s%s%s%s%s%s%s%s", request->filter.disk ? " of " : "",
			 request->filter.disk ?: "", request->at ? " at " : "", request->at ?: "",
			 request->since ? " since " : "", request->since ?: "",
			 request->until ? " until " : "", request->until ?: "");
	} else if (request->evidence || request->at) {
		for (size_t i = 0; i < json_length(stalls); i++) {
			fputs(i ? "\n" : "", stdout);
			stall_text_print_evidence(json_object_array_get_idx(stalls, i));
		}
	} else {
		stall_text_print_table(stalls, request->worst);
	}
}

static int settle(struct request *request, const struct text_list *traces)
{
	struct stored_filter *filter = &request->filter;

	if (!!request->place.run_dir + !!request->place.state_dir + !!traces->count > 1)
		return options_complain(&usage,
					"give only one of --run-dir, --state-dir and TRACE");
	if (request->at && (request->since || request->until))
		return options_complain(&usage, "--at cannot be used with --since or --until");
	if (!command_take_time(&usage, "since", request->since, &filter->since_s) ||
	    !command_take_time(&usage, "until", request->until, &filter->until_s) ||
	    !command_take_time(&usage, "at", request->at, &filter->since_s))
		return EXIT_USAGE;
	if (request->at)
		filter->until_s = filter->since_s + 1;
	if (request->until && filter->until_s < filter->since_s)
		return options_complain(&usage, "--since %s is later than --until %s",
					request->since, request->until);
	return OPTIONS_PARSED;
}

int command_stalls(int argc, char **argv)
{
	struct request request = {0};
	const struct option_row table[] = {
		{"since", "TIME", "leave out those that ended before it", OPTION_TEXT,
		 &request.since},
		{"until", "TIME", "leave out those that began after it", OPTION_TEXT,
		 &request.until},
		{"disk", "NAME",
		 "only that disk's: its name, /dev path, identity, mount point or OSD", OPTION_TEXT,
		 &request.filter.disk},
		{"worst", "N", "only the N that lost most time, with the worst first", OPTION_COUNT,
		 &request.worst, 1, 1000000},
		{"evidence", NULL, "show all that is known of each", OPTION_FLAG,
		 &request.evidence},
		{"at", "TIME", "show the evidence of what was stalled in that second", OPTION_TEXT,
		 &request.at},
		STALL_LIMIT_OPTION_ROW(request.limit_ns),
		RUN_DIR_OPTION_ROW(request.place.run_dir),
		{"state-dir", "DIR", "read the files there, and ask no agent", OPTION_TEXT,
		 &request.place.state_dir},
		{"json", NULL, "print an array, with all the evidence", OPTION_FLAG, &request.json},
		{0},
	};
	struct text_list traces;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &traces);

	if (status == OPTIONS_PARSED)
		status = settle(&request, &traces);
	if (status != OPTIONS_PARSED)
		return status;
	json_object *stalls =
		traces.count ? find_in_traces(traces.items, request.filter,
					      request.limit_ns ?: STALL_LIMIT_NS, &err)
			     : stored_read(RECORD_STALL, request.place, request.filter, &err);
	if (!stalls)
		return command_exit(-1, &err);
	if (!traces.count && request.limit_ns)
		stalls = without_shorter(stalls, request.limit_ns);
	print(stalls, &request);
	json_object_put(stalls);
	return EXIT_SUCCESS;
}
