#include <fts.h>
#include <inttypes.h>
#include <string.h>

#include "diag/log.h"
#include "model/failure/backblaze.h"
#include "model/failure/smartctl.h"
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
	OPTIONS_MAX_LIST,
	"a FILE",
};

struct job {
	struct drive_archive *archive;
	struct progress progress;
	uint64_t seen, added;
};

static int take_reading(void *context, const struct reading *reading, struct error *err)
{
	struct job *job = context;
	int64_t drive = drive_archive_find(job->archive, reading, false, err);
	bool is_new;

	if (drive < 0 || drive_archive_add(job->archive, drive, reading, &is_new, err) < 0)
		return -1;
	job->added += is_new;
	progress_show(&job->progress, "importing: %" PRIu64 " readings", ++job->seen);
	return 0;
}

static int import_file(struct job *job, const char *path, struct error *err)
{
	struct smartctl_report report;

	if (strstr(basename(path), "attrlog."))
		return attrlog_read(path, take_reading, job, err);
	if (!strcasestr(basename(path), ".json"))
		return backblaze_read(path, take_reading, job, err);
	if (smartctl_load(path, &report, err) < 0)
		return -1;
	if (report.reading.count && report.reading.time_s > 0)
		return take_reading(job, &report.reading, err);
	log_line("%s: skipped, as it has no %s", path,
		 report.reading.count ? "time" : "health data");
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* In a folder, only what looks like one of ours: there may be licences and notes beside them. */
static bool is_wanted(const FTSENT *entry)
{
	const char *name = entry->fts_name;

	return entry->fts_level == FTS_ROOTLEVEL ||
	       (*name != '.' && (strcasestr(name, ".csv") || strcasestr(name, ".json") ||
				 strcasestr(name, ".zip")));
}

static int import_all(struct job *job, char *const *paths, struct error *err)
{
	FTS *walk = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	int result = walk ? 0 : fail(err, "%s: %m", *paths);

	for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
		if (entry->fts_errno)
			result = fail(err, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
			 entry->fts_info != FTS_DC && is_wanted(entry))
			result = import_file(job, entry->fts_path, err);
	}
	if (walk)
		fts_close(walk);
	return result;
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
	bool failed = !job.archive || drive_archive_begin(job.archive, &err) < 0 ||
		      import_all(&job, files.items, &err) < 0 ||
		      drive_archive_commit(job.archive, &err) < 0;
	progress_end(&job.progress);
	drive_archive_close(job.archive);
	if (!failed)
		log_line("imported %" PRIu64 " new readings, of %" PRIu64, job.added, job.seen);
	return command_exit(failed ? fail_at(&err, "nothing was imported") : 0, &err);
}
