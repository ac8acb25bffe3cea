#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/smart/reading_text.h"
#include "base/date.h"
#include "tools/report/sections.h"
#include "tools/smart/smart.h"

#define MAX_LISTED 100
#define MAX_DRAWN 8

struct ranked {
	int64_t number; /* in the history */
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES];
	int64_t last_s;
	const char *fate; /* "failed", "retired", or NULL while it is in use */
	struct health health;
};

/* Every drive is read to rank it, and the first few again to draw them. */
struct drive_scan {
	const struct risk_models *models;
	size_t drives, by_level[HEALTH_FAILING + 1];
	struct ranked worst[MAX_LISTED + 1];
	char *drawings[MAX_DRAWN];

	/* The drive being read. Its readings fill the array from the end. */
	struct history_drive drive;
	size_t count;
	struct reading readings[RISK_HISTORY_DAYS];
};

static const char *label_of(const struct ranked *drive)
{
	return drive->fate ? drive->fate : health_name(drive->health.level);
}

/* Drives that have failed or been retired come last, since they need no action. */
static bool is_worse(const struct ranked *a, const struct ranked *b)
{
	if (!a->fate != !b->fate)
		return b->fate;
	if (a->health.level != b->health.level)
		return a->health.level > b->health.level;
	return a->health.risk > b->health.risk;
}

static void rank(struct drive_scan *scan, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	struct ranked drive = {scan->drive.number, .last_s = now->time_s,
			       .fate = scan->drive.failed    ? "failed"
				       : scan->drive.retired ? "retired"
							     : NULL};
	size_t at = scan->drives < MAX_LISTED ? scan->drives : MAX_LISTED;

	memcpy(drive.model, now->model, sizeof(drive.model));
	memcpy(drive.serial, now->serial, sizeof(drive.serial));
	risk_assess_quickly(&drive.health, scan->models, readings, count);
	scan->by_level[drive.health.level] += !drive.fate;
	for (; at && is_worse(&drive, &scan->worst[at - 1]); at--)
		scan->worst[at] = scan->worst[at - 1];
	if (at < MAX_LISTED)
		risk_add_opinions(&drive.health, scan->models, readings, count);
	scan->worst[at] = drive;
	scan->drives++;
}

static int draw(struct drive_scan *scan, size_t place, const struct reading *readings, size_t count)
{
	const struct ranked *drive = &scan->worst[place];
	size_t size;
	FILE *page = open_memstream(&scan->drawings[place], &size);

	if (!page)
		return -1;
	page_element(page, "h3", "%s %s: %s", drive->model, drive->serial, label_of(drive));
	fputs("<ul>", page);
	for (size_t i = 0; i < drive->health.count; i++)
		page_element(page, "li", "%s", drive->health.reasons[i]);
	if (drive->health.has_risk)
		page_element(page, "li", "%s", risk_summary(&drive->health).text);
	page_element(page, "li", "From %s.", drive->health.basis);
	fputs("</ul>\n", page);
	int result = report_drive(page, readings, count, scan->models->by_kind[readings->kind],
				  scan->models->papers[PAPER_SIADFP]);
	return fclose(page) == 0 ? result : -1;
}

static int take_day(void *context, const struct history_day *day, struct error *err)
{
	struct drive_scan *scan = context;
	struct reading *reading = &scan->readings[RISK_HISTORY_DAYS - ++scan->count];

	reading->time_s = day->time_s;
	memcpy(reading->model, scan->drive.model, sizeof(reading->model));
	memcpy(reading->serial, scan->drive.serial, sizeof(reading->serial));
	reading->kind = scan->drive.kind;
	values_parse(reading, day->values);
	return 0;
}

/* Reads the first drive whose number is at least `from`. Returns 1, or 0 if there is none. */
static int read_drive(struct history_db *archive, int64_t from, struct drive_scan *scan,
		      struct error *err)
{
	int found = history_db_drive(archive, from, &scan->drive, err);

	scan->count = 0;
	if (found > 0 && history_db_last_days(archive, scan->drive.number, INT64_MAX,
					      RISK_HISTORY_DAYS, take_day, scan, err) < 0)
		return -1;
	return found;
}

static int scan_drives(struct history_db *archive, struct drive_scan *scan, struct error *err)
{
	const struct reading *end = scan->readings + RISK_HISTORY_DAYS;
	int found;

	while ((found = read_drive(archive, scan->drive.number + 1, scan, err)) > 0)
		if (scan->count)
			rank(scan, end - scan->count, scan->count);
	for (size_t place = 0; found >= 0 && place < MAX_DRAWN && place < scan->drives; place++) {
		found = read_drive(archive, scan->worst[place].number, scan, err);
		/* The agent may since have merged it into another. */
		if (found > 0 && scan->count && scan->drive.number == scan->worst[place].number &&
		    draw(scan, place, end - scan->count, scan->count) < 0)
			return fail_no_memory(err);
	}
	return found < 0 ? -1 : 0;
}

static void put_opinions(FILE *page, const struct health *health)
{
	for (size_t paper = 0; paper < METHOD_PAPERS; paper++) {
		fputs("<td>", page);
		for (const struct health_opinion *opinion = health->opinions;
		     opinion < health->opinions + health->opinion_count; opinion++)
			if (strcmp(opinion->method, method_papers[paper]->name) == 0)
				fprintf(page, "%.1f%%%s", 100 * opinion->risk,
					opinion->alarm ? "*" : "");
	}
}

static void put_ranking(FILE *page, const struct drive_scan *scan)
{
	const size_t *by_level = scan->by_level;

	page_element(page, "h2", "Drives, by health and then by risk");
	page_element(
		page, "p",
		"Of %zu drives, as of each one's last reading: %zu failing, %zu with a warning, %zu ok, %zu unknown, and %zu failed or retired."
		" The risk is a model's chance of failure within %d days."
		" Beside it are the opinions of three papers' models, which do not affect health; a star marks an alarm.%s",
		scan->drives, by_level[HEALTH_FAILING], by_level[HEALTH_WARNING],
		by_level[HEALTH_OK], by_level[HEALTH_UNKNOWN],
		scan->drives - by_level[0] - by_level[1] - by_level[2] - by_level[3],
		FAILURE_HORIZON, scan->drives > MAX_LISTED ? " Only the worst are listed." : "");
	fputs("<table><tr><th>Serial<th>Model<th>Health<th>Risk<th>SiaDFP<th>ASLDP<th>Early Bird<th>Last read<th>Why</tr>\n",
	      page);
	for (size_t i = 0; i < scan->drives && i < MAX_LISTED; i++) {
		const struct ranked *drive = &scan->worst[i];
		const char *level = label_of(drive);

		fputs("<tr>", page);
		page_element(page, "td", "%s", drive->serial);
		page_element(page, "td", "%s", drive->model);
		fprintf(page, "<td class=\"%s\">%s<td>", level, level);
		if (drive->health.has_risk)
			fprintf(page, "%.1f%%", 100 * drive->health.risk);
		put_opinions(page, &drive->health);
		page_element(page, "td", "%s", format_date(drive->last_s).text);
		page_element(page, "td", "%s", drive->health.count ? drive->health.reasons[0] : "");
		fputs("</tr>\n", page);
	}
	fputs("</table>\n", page);
}

static int put_drives(FILE *page, struct history_db *archive, struct drive_scan *scan,
		      struct error *err)
{
	if (scan_drives(archive, scan, err) < 0)
		return -1;
	put_ranking(page, scan);
	page_element(page, "h2", "The worst, in detail");
	page_element(page, "p",
		     "Dashed orange lines are change points: days on which the trend changed.");
	for (size_t place = 0; place < MAX_DRAWN && scan->drawings[place]; place++)
		fputs(scan->drawings[place], page);
	return 0;
}

static int put_health(FILE *page, const char *state_dir, const struct risk_models *models,
		      struct error *err)
{
	struct history_db *archive = smart_open_history(state_dir, false, err);
	struct drive_scan *scan = calloc(1, sizeof(*scan));
	int result = !archive ? -1 : scan ? 0 : fail_no_memory(err);

	if (result == 0) {
		scan->models = models;
		result = put_drives(page, archive, scan, err);
	}
	for (size_t place = 0; scan && place < MAX_DRAWN; place++)
		free(scan->drawings[place]);
	free(scan);
	history_db_close(archive);
	return result;
}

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

int report_state(FILE *page, const char *state_dir, const struct risk_models *models,
		 struct error *err)
{
	char folder[PATH_MAX], history[PATH_MAX + sizeof(HISTORY_DB_NAME)];
	struct dirent **entries;

	snprintf(folder, sizeof(folder), "%s/" STATE_SUBDIR, state_dir);
	snprintf(history, sizeof(history), "%s/" HISTORY_DB_NAME, folder);
	int count = scandir(folder, &entries, is_latency_model, versionsort), result = 0;
	if (count < 0)
		return fail(err, "%s: %m; %s", folder,
			    errno == EACCES ? "use sudo"
					    : "run the agent, or `blkcast smart import`, first");
	if (access(history, F_OK) == 0)
		result = put_health(page, state_dir, models, err);
	else
		page_element(page, "p", "There is no SMART history here yet.");
	if (count) {
		page_element(page, "h2", "What the agent has learned of each disk");
		page_element(
			page, "p",
			"It keeps no I/Os. For plots of a disk's latency, report on a trace from blkcast record.");
		fputs("<table><tr><th>File<th>Forecaster<th>Slow over</tr>\n", page);
	}
	for (int i = 0; i < count; i++) {
		put_model(page, folder, entries[i]->d_name);
		free(entries[i]);
	}
	fputs(count ? "</table>\n" : "", page);
	free(entries);
	return result;
}
