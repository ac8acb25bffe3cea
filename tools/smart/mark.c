#include <string.h>

#include "base/date.h"
#include "tools/smart/smart.h"

static const struct usage_text usage = {
	"blkcast smart mark",
	"SERIAL failed|retired|active [--date DATE] [--state-dir DIR]",
	"Records what became of a drive. A failed drive's history is kept whole, and its export\n"
	"shows the failure. A retired drive left service without failing. `active` undoes either.",
	2,
	2,
	"a SERIAL and a state",
};

int smart_mark(int argc, char **argv)
{
	const char *state_dir = DEFAULT_STATE_DIR, *date = NULL;
	const struct option_row table[] = {
		{"date", "DATE", "when, such as 2026-03-12 (default: its last reading)",
		 OPTION_TEXT, &date},
		STATE_DIR_OPTION_ROW(state_dir),
		{0},
	};
	struct text_list operands;
	struct error err;
	int64_t time_s = 0;
	int status = options_parse(&usage, table, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	const char *state = operands.items[1];
	if (strcmp(state, "failed") != 0 && strcmp(state, "retired") != 0 &&
	    strcmp(state, "active") != 0)
		return options_complain(
			&usage, "the state is \"%s\", expected failed, retired or active", state);
	if (date && !parse_date(date, &time_s))
		return options_complain(&usage, "--date is \"%s\", expected one such as 2026-03-12",
					date);
	struct history_db *archive = smart_open_history(state_dir, false, &err);
	int result =
		archive ? history_db_mark(archive, operands.items[0], state, time_s, &err) : -1;
	history_db_close(archive);
	return command_exit(result, &err);
}
