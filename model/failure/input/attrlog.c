#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "base/units.h"
#include "model/failure/input/backblaze.h"

#define MAX_LINE_BYTES 8192
#define SPACE " \t\r\n"

/* smartd turns all but letters and digits into underscores, so the one dash parts the two. */
static int name_drive(struct reading *reading, const char *path, struct error *err)
{
	char name[2 * READING_TEXT_BYTES];
	const char *start = strstr(basename(path), "attrlog.");

	snprintf(name, sizeof(name), "%s", start ? start + strlen("attrlog.") : "");
	name[strcspn(name, ".")] = '\0';
	char *dash = strrchr(name, '-');
	if (!dash || !dash[1])
		return fail(
			err,
			"%s: the name does not say which drive it is; expected attrlog.MODEL-SERIAL.ata.csv",
			path);
	*dash = '\0';
	reading_set_text(reading->model, name);
	reading_set_text(reading->serial, dash + 1);
	reading->kind = reading_guess_kind(reading);
	return 0;
}

static const char *next_field(char **line)
{
	char *field = *line ? strsep(line, ";") : "";

	return field + strspn(field, SPACE);
}

/* A time, and then id;normalised;raw; for ATA, or name;value; for SCSI. */
static int parse_line(struct reading *reading, char *line, struct error *err)
{
	const char *time = next_field(&line);
	uint64_t id, normalised, raw;
	char name[READING_NAME_BYTES];
	double value;

	reading->count = 0;
	if (!parse_date(time, &reading->time_s))
		return fail(err, "the time is \"%.40s\", expected one such as 2018-01-31 12:00:00",
			    time);
	for (const char *key; *(key = next_field(&line));) {
		if (!parse_count(key, 255, &id)) {
			if (!parse_number(next_field(&line), &value))
				return fail(err, "%.40s has no number after it", key);
			bool uncorrected = strstr(key, "total-unc-errors");
			double before = reading_get(reading, "total_uncorrected_errors");
			if (uncorrected || strcmp(key, "temperature") == 0)
				reading_set(reading, uncorrected ? "total_uncorrected_errors" : key,
					    value + (uncorrected && before > 0 ? before : 0));
			continue;
		}
		/* The closing semicolon shows that the last number is whole. */
		if (!parse_count(next_field(&line), 255, &normalised) ||
		    !parse_count(next_field(&line), UINT64_MAX, &raw) || !line)
			return fail(err,
				    "attribute %s lacks its two values; is the line cut short?",
				    key);
		snprintf(name, sizeof(name), "smart_%u_normalized", (unsigned)id);
		reading_set(reading, name, (double)normalised);
		reading_set_raw(reading, (unsigned)id, raw);
	}
	return 0;
}

int attrlog_read(const char *path, reading_fn *on_reading, void *context, struct error *err)
{
	struct reading reading = {0};
	char line[MAX_LINE_BYTES];
	size_t number = 0;
	int result = 0;

	if (name_drive(&reading, path, err) < 0)
		return -1;
	FILE *file = fopen(path, "re");
	if (!file)
		return fail(err, "%s: %m", path);
	while (result == 0 && fgets(line, sizeof(line), file)) {
		number++;
		if (strlen(line) == sizeof(line) - 1)
			result = fail(err, "the line is longer than %d bytes", MAX_LINE_BYTES);
		else if (line[strspn(line, SPACE)])
			result = parse_line(&reading, line, err) < 0
					 ? -1
					 : on_reading(context, &reading, err);
	}
	if (ferror(file))
		result = fail(err, "%m");
	fclose(file);
	return result < 0 ? fail_at(err, "%s:%zu", path, number) : 0;
}
