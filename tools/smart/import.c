#include <inttypes.h>

#include "base/log.h"
#include "model/failure/input/sources.h"
#include "tools/progress.h"
#include "tools/smart/smart.h"

static const struct usage_text usage = {
	"blkcast smart import",
	"FILE... [--state-dir DIR]",
	"Adds readings to the history, so that a new install need not wait weeks. A FILE is saved\n"
	"`smartctl --json` output (*.json), a smartd log (attrlog.*), Backblaze CSV (perhaps\n"
	"compressed, or a zip of daily files), or a folder of those. Importing twice changes\n"
	"nothing, and if one file is bad, none is imported.",
	1,
	OPTIONS_NO_LIMIT,
	"a FILE",
};

struct job {
	struct history_db *archive;
	struct progress progress;
	uint64_t seen, added;
};

static int take_reading(void *context, const struct reading *reading, struct error *err)
{
	struct job *job = context;
	bool is_new;

	if (history_db_add(job->archive, reading, false, &is_new, err) < 0)
		return -1;
	job->added += is_new;
	progress_show(&job->progress, "importing: %" PRIu64 " readings", ++job->seen);
	return 0;
}

int smart_import(int argc, char **argv)
{
	const char *state_dir = DEFAULT_STATE_DIR;
	const struct option_row table[] = {STATE_DIR_OPTION_ROW(state_dir), {0}};
	struct text_list files;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &files);

	if (status != OPTIONS_PARSED)
		return status;
	struct job job = {smart_open_history(state_dir, true, &err), progress_begin()};
	bool failed = !job.archive || history_db_begin(job.archive, &err) < 0 ||
		      sources_read(files.all, take_reading, smart_note_skipped, &job, &err) < 0 ||
		      history_db_commit(job.archive, &err) < 0;
	progress_end(&job.progress);
	history_db_close(job.archive);
	if (!failed)
		log_line("imported %" PRIu64 " new readings, of %" PRIu64, job.added, job.seen);
	return command_exit(failed ? fail_at(&err, "nothing was imported") : 0, &err);
}
