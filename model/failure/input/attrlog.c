#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "base/table.h"
#include "base/units.h"
#include "model/failure/input/backblaze.h"

#define SPACE " \t"
#define SUMMER_TIME_S 7200 /* the most that any country's clocks go back */

struct log {
	reading_fn *on_reading;
	void *context;
	struct reading reading;
	bool is_nvme;
	int64_t last_s, resets; /* the time given to the last reading; times the clock was reset */
};

/*
 * smartd turns all but letters and digits into underscores, so the last dash parts the model from
 * the serial number. The log of one NVMe namespace has -n1 or the like after that.
 */
static int name_drive(struct log *log, const char *path, struct error *err)
{
	char name[2 * READING_TEXT_BYTES];
	const char *start = strstr(basename(path), "attrlog.");

	snprintf(name, sizeof(name), "%s", start ? start + strlen("attrlog.") : "");
	log->is_nvme = strcasestr(name, ".nvme.");
	name[strcspn(name, ".")] = '\0';
	if (log->is_nvme && fnmatch("*-*-n+([0-9])", name, FNM_EXTMATCH) == 0)
		*strrchr(name, '-') = '\0';
	char *dash = strrchr(name, '-');
	if (!dash || !dash[1])
		return fail(
			err,
			"%s: the name does not say which drive it is; expected attrlog.MODEL-SERIAL.ata.csv",
			path);
	*dash = '\0';
	reading_set_text(log->reading.model, name);
	reading_set_text(log->reading.serial, dash + 1);
	return 0;
}

static const char *next_field(char **line)
{
	char *field = *line ? strsep(line, ";") : NULL;

	return field ? field + strspn(field, SPACE) : "";
}

/* The closing semicolon shows that the last number is whole. */
static int take_attribute(struct reading *reading, unsigned id, char **line, struct error *err)
{
	char name[READING_NAME_BYTES];
	uint64_t normalised, raw;

	if (!parse_count(next_field(line), 255, &normalised) ||
	    !parse_count(next_field(line), UINT64_MAX, &raw) || !*line)
		return fail(err, "attribute %u lacks its two whole numbers; is the line cut short?",
			    id);
	snprintf(name, sizeof(name), "smart_%u_normalized", id);
	reading_set(reading, name, (double)normalised);
	reading_set_raw(reading, id, raw);
	return 0;
}

/* NVMe values have smartctl's names with dashes. Of SCSI's, we keep what smartctl's reader does. */
static int take_named(struct reading *reading, const char *key, char **line, struct error *err)
{
	const char *number = next_field(line);
	char name[READING_TEXT_BYTES];
	double value;

	reading_set_text(name, key);
	if (fnmatch("+([a-z0-9_-])", name, FNM_EXTMATCH) != 0)
		return fail(err, "\"%.40s\" is neither an attribute's number nor a value's name",
			    name);
	if (fnmatch("+([0-9])", number, FNM_EXTMATCH) == 0)
		value = strtod(number, NULL);
	else if (!parse_number(number + (*number == '-'), &value))
		value = NAN;
	if (isnan(value) || !*line)
		return fail(err, "%.40s has no number after it; is the line cut short?", name);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	/* -273 is a temperature that is not measured, and smartd saturates at 64 bits. */
	if (*number == '-' || value >= 0x1p64) {
		if (strcmp(name, "media_errors") == 0)
			reading_set(reading, "media_errors_overflow", 1);
	} else if (strstr(name, "_total_unc_errors")) {
		reading_set(reading, "total_uncorrected_errors",
			    fmax(reading_get(reading, "total_uncorrected_errors"), 0) + value);
	} else if (fnmatch("@(read|write|verify|non_medium)_*", name, FNM_EXTMATCH) != 0) {
		reading_set(reading, name, value);
	}
	return 0;
}

/*
 * The log is in local time and names no zone, while a history holds one reading for each second.
 * In the hour that repeats, readings follow the last one a second apart. After a longer step back,
 * which corrects a wrong clock, they keep their times but for a second.
 */
static int64_t unique_time(struct log *log, int64_t written_s)
{
	log->resets += written_s + log->resets < log->last_s - SUMMER_TIME_S;
	int64_t time_s = written_s + log->resets;
	bool repeats = time_s <= log->last_s && time_s >= log->last_s - SUMMER_TIME_S;

	log->last_s = repeats ? log->last_s + 1 : time_s;
	return log->last_s;
}

/* A time, and then id;normalised;raw; for ATA, or name;value; for NVMe and SCSI. */
static int parse_line(struct log *log, char *line, struct error *err)
{
	struct reading *reading = &log->reading;
	char time[READING_TEXT_BYTES];
	uint64_t id;

	for (const char *c = line; *c; c++)
		if (!isascii(*c) || (iscntrl((unsigned char)*c) && *c != '\t'))
			return fail(err,
				    "this is not text; only gzip, xz, zstd and zip are unpacked");
	reading->count = 0;
	reading_set_text(time, next_field(&line));
	if (!parse_date(time, &reading->time_s))
		return fail(
			err,
			"it starts with \"%.40s\", expected a time and a semicolon as smartd writes them, such as \"2018-01-31 12:00:00;\"",
			time);
	while (line) {
		const char *key = next_field(&line);

		if (*key &&
		    (parse_count(key, 255, &id) ? take_attribute(reading, (unsigned)id, &line, err)
						: take_named(reading, key, &line, err)) < 0)
			return -1;
	}
	reading->time_s = unique_time(log, reading->time_s);
	reading->kind = log->is_nvme ? DRIVE_NVME : reading_guess_kind(reading);
	reading->kind_is_stated = log->is_nvme;
	return 0;
}

static int take_line(void *context, const char *text, struct error *err)
{
	struct log *log = context;

	if (!text[strspn(text, SPACE ";")])
		return 0;
	char *line = strdup(text);
	int result = line ? parse_line(log, line, err) : fail_no_memory(err);
	free(line);
	return result < 0 || log->on_reading(log->context, &log->reading, err) < 0 ? -1 : 1;
}

int attrlog_read(const char *path, reading_fn *on_reading, void *context, struct error *err)
{
	struct log log = {on_reading, context};

	if (name_drive(&log, path, err) < 0 || table_read_log(path, take_line, &log, err) < 0)
		return -1;
	return log.last_s > 0;
}
