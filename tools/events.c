#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/serve/control_client.h"
#include "agent/slowness/detector.h"
#include "base/date.h"
#include "base/log.h"
#include "base/text.h"
#include "model/account/replay.h"
#include "tools/command.h"
#include "tools/stored.h"

static const struct usage_text usage = {
	"blkcast events",
	"[--run-dir DIR] [--new | --once] | [--since TIME] [--run-dir DIR | --state-dir DIR] | TRACE",
	"Prints the agent's events as lines of JSON: first those since it started, and then each\n"
	"as it happens, until the agent stops. slow_start and slow_end mark lasting slowness;\n"
	"steer_set, steer_trial and steer_clear mark changes to a RAID1 or to Ceph.\n"
	"With --since or --state-dir it prints the stored events, also those from before a\n"
	"restart, and exits. TIME is as for `blkcast stalls`.\n"
	"Given a trace, it prints the events that a new agent would have raised for that disk.",
	0,
	1,
};

static int follow(const char *run_dir, const char *request, bool once, struct error *err)
{
	FILE *stream = control_request(run_dir, request, once, err);
	char *line = NULL;
	size_t room = 0;

	if (!stream)
		return -1;
	for (ssize_t length;
	     (length = getline(&line, &room, stream)) > 0 && line[length - 1] == '\n';)
		if (fputs(line, stdout) < 0 || fflush(stdout) != 0)
			break;
	int result = ferror(stream) ? fail(err, "the agent in %s did not answer: %m", run_dir) : 0;
	if (!once && feof(stream))
		log_line("the agent has closed the stream");
	free(line);
	fclose(stream);
	return result;
}

static int list_stored(struct stored_place place, struct stored_filter filter, struct error *err)
{
	json_object *events = stored_read(RECORD_EVENT, place, filter, err);

	if (!events)
		return -1;
	for (size_t i = 0; i < json_length(events); i++)
		puts(json_object_to_json_string_ext(json_object_array_get_idx(events, i),
						    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(events);
	return 0;
}

struct replay {
	const char *name;
	int64_t wall_ns, now_ns; /* see struct trace; and the time on its clock */
	struct disk disk;
	struct prices prices;
	struct detector detector;
};

static void print_replayed(void *context, json_object *event)
{
	const struct replay *replay = context;

	json_put_text(event, "time",
		      replay->wall_ns ? format_timestamp(replay->wall_ns + replay->now_ns).text
				      : NULL);
	json_put_text(event, "name", replay->name);
	json_put_text(event, "id", NULL);
	json_put_figure(event, "time_s", (double)replay->now_ns / NS_PER_S);
	puts(json_object_to_json_string_ext(event, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(event);
}

static const struct prices *take_slice(void *context, const struct slice *slice)
{
	struct replay *replay = context;

	replay->now_ns = slice->end_ns;
	detector_take(&replay->detector, slice,
		      (struct detector_moment){.wall_ns = slice->end_ns, .time_scale = 1},
		      &replay->prices);
	return &replay->prices;
}

static int replay_trace(const char *path, struct error *err)
{
	char name[NAME_MAX + 1];
	struct trace trace;

	if (command_load_trace(&trace, path, err) < 0)
		return -1;
	struct replay *replay = calloc(1, sizeof(*replay));
	bool done = false;
	if (replay) {
		text_copy_printable(name, sizeof(name), basename(path));
		replay->name = name;
		replay->wall_ns = trace.wall_ns;
		detector_init(&replay->detector, &replay->disk, print_replayed, replay);
		done = replay_slices(trace, &replay->detector.lasting.account.prices, take_slice,
				     replay);
		detector_free(&replay->detector);
	}
	free(replay);
	trace_free(&trace);
	return done ? 0 : fail_no_memory(err);
}

int command_events(int argc, char **argv)
{
	struct stored_place place = {0};
	struct stored_filter filter = {0};
	const char *since = NULL;
	bool only_new = false, once = false;
	const struct option_row table[] = {
		RUN_DIR_OPTION_ROW(place.run_dir),
		{"new", NULL, "leave out what has already happened", OPTION_FLAG, &only_new},
		{"once", NULL, "print what has already happened, and exit", OPTION_FLAG, &once},
		{"since", "TIME", "print the stored events from then on, and exit", OPTION_TEXT,
		 &since},
		{"state-dir", "DIR", "print the events stored there, and ask no agent", OPTION_TEXT,
		 &place.state_dir},
		{0},
	};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	if (operands.count && (only_new || since || place.run_dir || place.state_dir))
		return options_complain(
			&usage,
			"a TRACE cannot be used with --new, --since, --run-dir or --state-dir");
	if (operands.count)
		return command_exit(replay_trace(operands.items[0], &err), &err);
	if (only_new && once)
		return options_complain(&usage, "--new with --once would print nothing");
	if (only_new && (since || place.state_dir))
		return options_complain(&usage, "--new cannot be used with --since or --state-dir");
	if (place.run_dir && place.state_dir)
		return options_complain(&usage, "give only one of --run-dir and --state-dir");
	if (!command_take_time(&usage, "since", since, &filter.since_s))
		return EXIT_USAGE;
	if (since || place.state_dir)
		return command_exit(list_stored(place, filter, &err), &err);
	return command_exit(follow(place.run_dir ? place.run_dir : DEFAULT_RUN_DIR,
				   once	      ? "events once"
				   : only_new ? "events new"
					      : "events",
				   once, &err),
			    &err);
}
