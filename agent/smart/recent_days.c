#include "agent/smart/recent_days.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "agent/smart/reading_text.h"

/* One for each date, the last being today's. */
#define DATES (RISK_HISTORY_DAYS + 1)

struct last_of_day {
	int64_t time_s;
	const char *values;
};

void recent_days_put_line(FILE *stored, int64_t time_s, const char *values)
{
	fprintf(stored, "%" PRId64 " %.*s\n", time_s, (int)strcspn(values, "\n"), values);
}

static void take_lines(struct last_of_day dates[DATES], const char *text, int64_t now_s)
{
	for (const char *end; text && (end = strchr(text, '\n')); text = end + 1) {
		char *values;
		int64_t time_s = strtoll(text, &values, 10);
		int64_t age = now_s / SECONDS_A_DAY - time_s / SECONDS_A_DAY;

		if (time_s >= now_s || age >= DATES)
			continue;
		struct last_of_day *date = &dates[DATES - 1 - age];
		if (!date->values || time_s > date->time_s)
			*date = (struct last_of_day){time_s, values};
	}
}

size_t recent_days_recall(const struct recent_days *days, const char *stored,
			  const struct reading *now, struct reading readings[RECENT_DAYS_MOST])
{
	struct last_of_day dates[DATES] = {{0}};
	char *kept = days->packed ? calloc(days->text_bytes + 1, 1) : NULL;
	uLongf size = days->text_bytes;
	size_t count = 0;

	take_lines(dates, stored, now->time_s);
	if (kept && uncompress((Bytef *)kept, &size, days->packed, days->packed_bytes) == Z_OK)
		take_lines(dates, kept, now->time_s);
	for (size_t i = 0; i < DATES; i++) {
		if (!dates[i].values)
			continue;
		readings[count] = *now;
		readings[count].time_s = dates[i].time_s;
		values_parse(&readings[count++], dates[i].values);
	}
	free(kept);
	return count;
}

static void pack(struct recent_days *days, const char *text, size_t text_bytes)
{
	uLongf size = compressBound(text_bytes);
	Bytef *room = malloc(size), *packed = NULL;

	if (room && compress2(room, &size, (const Bytef *)text, text_bytes, Z_BEST_SPEED) == Z_OK)
		packed = malloc(size);
	if (packed) {
		free(days->packed);
		*days = (struct recent_days){memcpy(packed, room, size), size, text_bytes};
	}
	free(room);
}

/* If memory is short, what was kept before stays. */
void recent_days_keep(struct recent_days *days, const struct reading *readings, size_t count)
{
	struct values_text values;
	char *text = NULL;
	size_t size;
	FILE *lines = open_memstream(&text, &size);

	for (size_t i = 0; lines && i < count; i++) {
		values_format(&values, &readings[i]);
		recent_days_put_line(lines, readings[i].time_s, values.text);
	}
	if (lines && fclose(lines) == 0)
		pack(days, text, size);
	free(text);
}

void recent_days_free(struct recent_days *days)
{
	free(days->packed);
	*days = (struct recent_days){0};
}
