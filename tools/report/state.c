#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/date.h"
#include "tools/report/sections.h"
#include "tools/smart/smart.h"

#define MOST_LISTED 100
#define MOST_DRAWN 8

struct ranked {
	size_t ordinal; /* in the history */
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES];
	int64_t last_s;
	const char *fate; /* "failed", "retired", or NULL while it is in use */
	struct health health;
};

/* The history is read twice: to rank the drives, and to draw the first few. */
struct survey {
	const struct risk_models *models;
	struct failure_model *explainer;
	bool drawing;
	size_t drives, by_level[HEALTH_FAILING + 1];
	struct ranked worst[MOST_LISTED + 1];
	char *drawings[MOST_DRAWN];

	/* Of the drive in hand. */
	bool failed;
	size_t count;
	struct reading readings[2 * RISK_JUDGED_DAYS];
};

static const char *label_of(const struct ranked *drive)
{
	return drive->fate ? drive->fate : health_name(drive->health.level);
}

/* A drive that has failed or been retired is no longer anyone's to drain. */
static bool is_worse(const struct ranked *a, const struct ranked *b)
{
	if (!a->fate != !b->fate)
		return b->fate;
	if (a->health.level != b->health.level)
		return a->health.level > b->health.level;
	return a->health.risk > b->health.risk;
}

static void rank(struct survey *survey, const struct reading *readings, size_t count)
{
	const struct reading *now = &readings[count - 1];
	struct ranked drive = {survey->drives, .last_s = now->time_s,
			       .fate = survey->failed ? "failed"
				       : now->retired ? "retired"
						      : NULL};
	size_t at = survey->drives < MOST_LISTED ? survey->drives : MOST_LISTED;

	memcpy(drive.model, now->model, sizeof(drive.model));
	memcpy(drive.serial, now->serial, sizeof(drive.serial));
	risk_judge(&drive.health, survey->models, readings, count);
	survey->by_level[drive.health.level] += !drive.fate;
	for (; at && is_worse(&drive, &survey->worst[at - 1]); at--)
		survey->worst[at] = survey->worst[at - 1];
	survey->worst[at] = drive;
}

static int draw(struct survey *survey, size_t place, const struct reading *readings, size_t count)
{
	const struct ranked *drive = &survey->worst[place];
	size_t size;
	FILE *page = open_memstream(&survey->drawings[place], &size);

	if (!page)
		return -1;
	page_element(page, "h3", "%s %s: %s", drive->model, drive->serial, label_of(drive));
	fputs("<ul>", page);
	for (size_t i = 0; i < drive->health.count; i++)
		page_element(page, "li", "%s", drive->health.reasons[i]);
	page_element(page, "li", "From %s.", drive->health.basis);
	fputs("</ul>\n", page);
	int result = report_drive(page, readings, count, survey->models->by_kind[readings->kind],
				  survey->explainer);
	return fclose(page) == 0 ? result : -1;
}

static int finish_drive(struct survey *survey, struct error *err)
{
	size_t count = survey->count < RISK_JUDGED_DAYS ? survey->count : RISK_JUDGED_DAYS;
	const struct reading *readings = survey->readings + survey->count - count;

	if (count == 0)
		return 0;
	if (!survey->drawing)
		rank(survey, readings, count);
	for (size_t place = 0; survey->drawing && place < MOST_DRAWN; place++)
		if (survey->worst[place].ordinal == survey->drives && !survey->drawings[place] &&
		    survey->worst[place].health.basis[0] &&
		    draw(survey, place, readings, count) < 0)
			return fail_no_memory(err);
	survey->drives++;
	survey->count = 0;
	survey->failed = false;
	return 0;
}

static int take_reading(void *context, const struct reading *reading, struct error *err)
{
	struct survey *survey = context;

	if (survey->count && strcmp(survey->readings[0].serial, reading->serial) != 0 &&
	    finish_drive(survey, err) < 0)
		return -1;
	if (survey->count == COUNT_OF(survey->readings)) {
		survey->count = RISK_JUDGED_DAYS;
		memcpy(survey->readings, survey->readings + RISK_JUDGED_DAYS,
		       sizeof(survey->readings) / 2);
	}
	survey->failed |= reading->failed;
	survey->readings[survey->count++] = *reading;
	return 0;
}

static void put_ranking(FILE *page, const struct survey *survey)
{
	const size_t *by_level = survey->by_level;

	page_element(page, "h2", "Drives, by health and then by risk");
	page_element(
		page, "p",
		"Of %zu drives, as of each one's last reading: %zu failing, %zu with a warning, %zu ok, %zu unknown, and %zu failed or retired."
		" The risk is a model's chance of failure within %d days.%s",
		survey->drives, by_level[HEALTH_FAILING], by_level[HEALTH_WARNING],
		by_level[HEALTH_OK], by_level[HEALTH_UNKNOWN],
		survey->drives - by_level[0] - by_level[1] - by_level[2] - by_level[3],
		FAILURE_HORIZON, survey->drives > MOST_LISTED ? " Only the worst are listed." : "");
	fputs("<table><tr><th>Serial<th>Model<th>Health<th>Risk<th>Last read<th>Why</tr>\n", page);
	for (size_t i = 0; i < survey->drives && i < MOST_LISTED; i++) {
		const struct ranked *drive = &survey->worst[i];
		const char *level = label_of(drive);

		fputs("<tr>", page);
		page_element(page, "td", "%s", drive->serial);
		page_element(page, "td", "%s", drive->model);
		fprintf(page, "<td class=\"%s\">%s<td>", level, level);
		if (drive->health.has_risk)
			fprintf(page, "%.1f%%", 100 * drive->health.risk);
		page_element(page, "td", "%s", format_date(drive->last_s).text);
		page_element(page, "td", "%s", drive->health.count ? drive->health.reasons[0] : "");
		fputs("</tr>\n", page);
	}
	fputs("</table>\n", page);
}

static int put_drives(FILE *page, struct drive_archive *archive, struct survey *survey,
		      struct error *err)
{
	for (int pass = 0; pass < 2; pass++) {
		survey->drawing = pass;
		survey->drives = 0;
		if (drive_archive_each_day(archive, 0, 0, take_reading, survey, err) < 0 ||
		    finish_drive(survey, err) < 0)
			return -1;
	}
	put_ranking(page, survey);
	page_element(page, "h2", "The worst, in detail");
	page_element(page, "p",
		     "Dashed orange lines are change points: days on which the trend changed.");
	for (size_t place = 0; place < MOST_DRAWN && survey->drawings[place]; place++)
		fputs(survey->drawings[place], page);
	return 0;
}

static int put_health(FILE *page, const char *state_dir, const struct risk_models *models,
		      struct error *err)
{
	struct drive_archive *archive = smart_open_history(state_dir, false, err);
	struct survey *survey = calloc(1, sizeof(*survey));
	int result = !archive ? -1 : survey ? 0 : fail_no_memory(err);

	if (result == 0) {
		survey->models = models;
		survey->explainer = failure_model_explainer(err);
		result = survey->explainer ? put_drives(page, archive, survey, err) : -1;
		failure_model_free(survey->explainer);
	}
	for (size_t place = 0; survey && place < MOST_DRAWN; place++)
		free(survey->drawings[place]);
	free(survey);
	drive_archive_close(archive);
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
	char folder[PATH_MAX], history[PATH_MAX + sizeof(ARCHIVE_NAME)];
	struct dirent **entries;

	snprintf(folder, sizeof(folder), "%s/" AGENT_FOLDER, state_dir);
	snprintf(history, sizeof(history), "%s/" ARCHIVE_NAME, folder);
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
