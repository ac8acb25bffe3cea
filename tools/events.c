#include <stdio.h>
#include <stdlib.h>

#include "agent/core/directories.h"
#include "agent/serve/control_client.h"
#include "base/log.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast events",
	"[--run-dir DIR] [--new | --once]",
	"Prints the agent's events as lines of JSON: first those since it started, and then each\n"
	"as it happens, until the agent stops. slow_start and slow_end mark lasting slowness;\n"
	"steer_set and steer_clear mark changes to a RAID1.",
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

int command_events(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR;
	bool only_new = false, once = false;
	const struct option_row table[] = {
		RUN_DIR_OPTION_ROW(run_dir),
		{"new", NULL, "leave out what has already happened", OPTION_FLAG, &only_new},
		{"once", NULL, "print what has already happened, and exit", OPTION_FLAG, &once},
		{0},
	};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	if (only_new && once)
		return options_complain(&usage, "--new with --once would print nothing");
	return command_exit(follow(run_dir,
				   once	      ? "events once"
				   : only_new ? "events new"
					      : "events",
				   once, &err),
			    &err);
}
