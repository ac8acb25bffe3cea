#include <stdio.h>
#include <stdlib.h>

#include "agent/core/directories.h"
#include "agent/serve/control_client.h"
#include "base/log.h"
#include "tools/command.h"
#include "tools/stored.h"

static const struct usage_text usage = {
	"blkcast events",
	"[--run-dir DIR] [--new | --once] | [--since TIME] [--run-dir DIR | --state-dir DIR]",
	"Prints the agent's events as lines of JSON: first those since it started, and then each\n"
	"as it happens, until the agent stops. slow_start and slow_end mark lasting slowness;\n"
	"steer_set, steer_trial and steer_clear mark changes to a RAID1 or to Ceph.\n"
	"With --since or --state-dir it prints the stored events, also those from before a\n"
	"restart, and exits. TIME is as for `blkcast stalls`.",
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
