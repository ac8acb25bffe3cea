#include <stdlib.h>
#include <string.h>

#include "agent/smart/reading_text.h"
#include "base/date.h"
#include "tools/report/sections.h"
#include "tools/smart/smart.h"

#define MAX_LISTED 100
#define MAX_DRAWN 8
#define MAX_NAMED 5 /* of each level, in the page's opening */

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

static void put_risks(FILE *page, const struct health *health)
{
	char text[32] = "";

	if (health->has_risk)
		snprintf(text, sizeof(text), "%.1f%%", 100 * health->risk);
	page_cell(page, "Risk", text);
	for (size_t paper = 0; paper < METHOD_PAPERS; paper++) {
		*text = '\0';
		for (const struct health_opinion *opinion = health->opinions;
		     opinion < health->opinions + health->opinion_count; opinion++)
			if (strcmp(opinion->method, method_papers[paper]->name) == 0)
				snprintf(text, sizeof(text), "%.1f%%%s", 100 * opinion->risk,
					 opinion->alarm ? "*" : "");
		page_cell(page, method_papers[paper]->name, text);
	}
}

/* How many of the listed drives, which are the first of them, are failing or have a warning. */
static size_t count_unwell(const struct drive_scan *scan)
{
	size_t unwell = scan->by_level[HEALTH_FAILING] + scan->by_level[HEALTH_WARNING];

	return unwell < MAX_LISTED ? unwell : MAX_LISTED;
}

static void add_concerns(const struct drive_scan *scan, struct attention *attention)
{
	size_t first = 0;

	for (enum health_level level = HEALTH_FAILING; level >= HEALTH_WARNING;
	     first += scan->by_level[level--]) {
		enum urgency urgency = level == HEALTH_FAILING ? URGENCY_NOW : URGENCY_SOON;
		size_t named = 0, count = scan->by_level[level];

		for (; named < count && named < MAX_NAMED && first + named < MAX_LISTED; named++) {
			const struct ranked *drive = &scan->worst[first + named];

			attention_add(attention, urgency, health_name(level), drive->serial,
				      "%s, last read on %s: %s.", drive->model,
				      format_date(drive->last_s).text, drive->health.reasons[0]);
		}
		if (named < count)
			attention_add(attention, urgency, health_name(level), "other drives",
				      "There are %zu more, under Drives.", count - named);
	}
}

static void put_counts(FILE *page, const struct drive_scan *scan)
{
	const size_t *by_level = scan->by_level;

	page_element(
		page, "p",
		"Of %zu drive%s, as of each one's last reading: %zu failing, %zu with a warning, %zu ok, %zu unknown, and %zu failed or retired."
		" The risk is a model's chance of failure within %d days."
		" Beside it are the opinions of three papers' models, which do not affect health; a star marks an alarm.%s",
		scan->drives, plural(scan->drives), by_level[HEALTH_FAILING],
		by_level[HEALTH_WARNING], by_level[HEALTH_OK], by_level[HEALTH_UNKNOWN],
		scan->drives - by_level[0] - by_level[1] - by_level[2] - by_level[3],
		FAILURE_HORIZON, scan->drives > MAX_LISTED ? " Only the worst are listed." : "");
}

/* The drives from `first` to before `end`, by health and then by risk, and the worst in detail. */
static void put_ranking(FILE *page, const struct drive_scan *scan, size_t first, size_t end)
{
	fputs("<table class=\"cards\"><tr><th>Serial<th>Model<th>Health<th>Risk<th>SiaDFP<th>ASLDP<th>Early Bird<th>Last read<th>Why</tr>\n",
	      page);
	for (size_t i = first; i < end; i++) {
		const struct ranked *drive = &scan->worst[i];
		const char *level = label_of(drive);

		fputs("<tr>", page);
		page_element(page, "td", "%s", drive->serial);
		page_element(page, "td", "%s", drive->model);
		fprintf(page, "<td class=\"%s\">%s</td>", level, level);
		put_risks(page, &drive->health);
		page_element(page, "td", "%s", format_date(drive->last_s).text);
		page_element(page, "td", "%s", drive->health.count ? drive->health.reasons[0] : "");
		fputs("</tr>\n", page);
	}
	fputs("</table>\n", page);
	for (size_t place = first; place < end && place < MAX_DRAWN; place++)
		fputs(scan->drawings[place] ? scan->drawings[place] : "", page);
	if (first < MAX_DRAWN)
		page_element(
			page, "p class=\"notes\"",
			"Dashed orange lines are change points: days on which the trend changed.");
}

static int put_drives(FILE *page, struct attention *attention, struct history_db *archive,
		      struct drive_scan *scan, struct error *err)
{
	if (scan_drives(archive, scan, err) < 0)
		return -1;
	size_t unwell = count_unwell(scan),
	       listed = scan->drives < MAX_LISTED ? scan->drives : MAX_LISTED;
	add_concerns(scan, attention);
	put_counts(page, scan);
	if (unwell)
		put_ranking(page, scan, 0, unwell);
	if (unwell < listed) {
		page_fold(page, "%zu drive%s with no warning, or out of use", listed - unwell,
			  plural(listed - unwell));
		put_ranking(page, scan, unwell, listed);
		fputs("</details>\n", page);
	}
	return 0;
}

int report_drives(FILE *page, struct attention *attention, const char *state_dir,
		  const struct risk_models *models, struct error *err)
{
	struct history_db *archive = smart_open_history(state_dir, false, err);
	struct drive_scan *scan = calloc(1, sizeof(*scan));
	int result = !archive ? -1 : scan ? 0 : fail_no_memory(err);

	if (result == 0) {
		scan->models = models;
		result = put_drives(page, attention, archive, scan, err);
	}
	for (size_t place = 0; scan && place < MAX_DRAWN; place++)
		free(scan->drawings[place]);
	free(scan);
	history_db_close(archive);
	return result;
}
