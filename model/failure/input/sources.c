#include "model/failure/input/sources.h"

#include <fts.h>
#include <string.h>

#include "model/failure/input/backblaze.h"
#include "model/failure/input/smartctl.h"

#define LAST_TIME_S INT64_C(7258118400)

static int read_file(const char *path, reading_fn *on_reading, source_skipped_fn *on_skipped,
		     void *context, struct error *err)
{
	struct smartctl_report report;

	if (strstr(basename(path), "attrlog.")) {
		int found = attrlog_read(path, on_reading, context, err);

		if (found == 0)
			on_skipped(path, "readings");
		return found < 0 ? -1 : 0;
	}
	if (!strcasestr(basename(path), ".json"))
		return backblaze_read(path, on_reading, context, err);
	if (smartctl_load(path, &report, err) < 0)
		return -1;
	if (report.reading.time_s > LAST_TIME_S)
		return fail(err, "%s: local_time.time_t is after the year 2200; is it in seconds?",
			    path);
	if (report.reading.count && report.reading.time_s > 0)
		return on_reading(context, &report.reading, err);
	on_skipped(path, report.reading.count ? "time" : "health data");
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

int sources_read(char *const *paths, reading_fn *on_reading, source_skipped_fn *on_skipped,
		 void *context, struct error *err)
{
	FTS *walk = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	int result = walk ? 0 : fail(err, "%s: %m", *paths);

	for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
		if (entry->fts_errno)
			result = fail(err, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
			 entry->fts_info != FTS_DC && is_wanted(entry))
			result = read_file(entry->fts_path, on_reading, on_skipped, context, err);
	}
	if (walk)
		fts_close(walk);
	return result;
}
