/* A state directory's report: what needs attention, and then the disks and the drives. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/smart/history_db.h"
#include "base/clock.h"
#include "tools/report/chronicle.h"
#include "tools/report/sections.h"
#include "tools/report/stall_list.h"

#define WORST_STALLS 10

static int is_latency_model(const struct dirent *entry)
{
	return fnmatch("*-r[0-9]*-k[0-9]*.safetensors", entry->d_name, FNM_PERIOD) == 0;
}

static void put_model(FILE *page, const char *folder, const char *name)
{
	char path[PATH_MAX + NAME_MAX + 2];
	struct error err;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	struct latency_model *model = latency_model_load(path, &err);
	fputs("<tr>", page);
	page_element(page, "td", "%s", name);
	page_element(page, "td", "%s", model ? latency_model_kind(model) : "none");
	page_element(page, "td", "%s",
		     model ? format_duration(model->threshold.typical_ns).text : err.text);
	fputs("</tr>\n", page);
	latency_model_free(model);
}

static void put_models(FILE *page, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_latency_model, versionsort);

	if (count > 0) {
		page_element(page, "h2", "Forecasters");
		page_fold(page, "What the agent has learned of each disk");
		fputs("<table><tr><th>File<th>Forecaster<th>Slow over</tr>\n", page);
	}
	for (int i = 0; i < count; i++) {
		put_model(page, folder, entries[i]->d_name);
		free(entries[i]);
	}
	fputs(count > 0 ? "</table></details>\n" : "", page);
	if (count >= 0)
		free(entries);
}

static void put_period(FILE *page, const struct chronicle *chronicle, int64_t since_ns)
{
	int64_t now_ns = (int64_t)chronicle->period.high;

	fputs("<p>", page);
	page_format(page, "From %s to %s %s.", clock_text(since_ns, "%F %R").text,
		    clock_text(now_ns, "%F %R").text, clock_text(now_ns, "%Z").text);
	if (chronicle->older_stalls)
		page_format(page, " To see the %zu earlier stall%s too, give a longer --since.",
			    chronicle->older_stalls, plural(chronicle->older_stalls));
	fputs("</p>\n", page);
}

static void put_opening(FILE *page, const struct chronicle *chronicle,
			const struct attention *attention)
{
	size_t count = json_length(chronicle->stalls);
	json_object *worst = stalls_worst(chronicle->stalls, WORST_STALLS);

	if (attention->count)
		attention_put(page, attention);
	if (count) {
		page_element(page, "h2", "%s stall%s, by time lost", format_count(count).text,
			     plural(count));
		stall_table(page, worst, STALLS_OF_HOST);
		page_element(page, "p class=\"notes\"", TIME_LOST_MEANS "%s",
			     count > WORST_STALLS ? " The lesser stalls are under their disks."
						  : "");
	} else if (attention->count) {
		page_element(page, "p", "No stall is on record for this time.");
	} else {
		page_element(page, "h2 class=\"well\"", "Nothing on record needs attention");
		page_element(
			page, "p",
			"There is no stall, no disk that was sick, slow, unresponsive or gone, and no drive with a warning.");
	}
	json_object_put(worst);
}

/* They are read before the page's opening is written, as they add to it. To be freed. */
static char *drives_section(const struct state_report *report, const char *folder,
			    struct attention *attention, struct error *err)
{
	char history[PATH_MAX + sizeof(HISTORY_DB_NAME)], *text = NULL;
	size_t size;
	FILE *section = open_memstream(&text, &size);
	int result = 0;

	if (!section) {
		(void)fail_no_memory(err);
		return NULL;
	}
	snprintf(history, sizeof(history), "%s/" HISTORY_DB_NAME, folder);
	page_element(section, "h2", "Drives");
	if (access(history, F_OK) == 0)
		result = report_drives(section, attention, report->state_dir, report->models, err);
	else
		page_element(section, "p",
			     "There is no SMART history here, so the drives' health is not known.");
	if (fclose(section) != 0 && result == 0)
		result = fail_no_memory(err);
	if (result == 0)
		return text;
	free(text);
	return NULL;
}

int report_state(FILE *page, const struct state_report *report, struct error *err)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME),
		since_ns = report->since_ns < now_ns ? now_ns - report->since_ns : 0;
	struct attention attention = {0};
	struct chronicle chronicle;
	char folder[PATH_MAX], *drives = NULL;

	snprintf(folder, sizeof(folder), "%s/" STATE_SUBDIR, report->state_dir);
	if (access(folder, R_OK | X_OK) < 0)
		return fail(err, "%s: %m; %s", folder,
			    errno == EACCES ? "use sudo"
					    : "run the agent, or `blkcast smart import`, first");
	if (chronicle_load(&chronicle, report->state_dir, (double)since_ns / 1e9,
			   (double)now_ns / 1e9, err) == 0) {
		chronicle_add_concerns(&chronicle, &attention);
		drives = drives_section(report, folder, &attention, err);
	}
	if (drives) {
		put_period(page, &chronicle, since_ns);
		put_opening(page, &chronicle, &attention);
		chronicle_draw(page, &chronicle);
		fputs(drives, page);
		put_models(page, folder);
	}
	int result = drives ? 0 : -1;
	free(drives);
	chronicle_free(&chronicle);
	return result;
}
