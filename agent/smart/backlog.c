#include "agent/smart/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/smart/drive_identity.h"
#include "agent/smart/reading_text.h"
#include "agent/smart/recent_days.h"
#include "base/log.h"

struct backlog_line {
	struct backlog_line *next;
	bool saved;
	char text[]; /* JSON */
};

static bool add_line(struct backlog *backlog, const char *text, bool saved)
{
	size_t size = text ? strlen(text) + 1 : 0;
	struct backlog_line *line = text ? malloc(sizeof(*line) + size) : NULL;

	if (!line)
		return false;
	line->next = NULL;
	line->saved = saved;
	memcpy(line->text, text, size);
	backlog_take(backlog, &(struct backlog){line, line, 1, size});
	return true;
}

bool backlog_add(struct backlog *backlog, const struct polled_reading *polled)
{
	json_object *object = json_object_new_object();

	reading_put_json(object, &polled->reading);
	json_put_flag(object, "shared", polled->shared);
	json_put_flag(object, "merge", polled->merge);
	bool added = add_line(
		backlog, json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE),
		false);
	json_object_put(object);
	return added;
}

static bool parse_line(const char *text, struct polled_reading *polled)
{
	json_object *object = json_tokener_parse(text);

	reading_from_json(&polled->reading, object);
	polled->shared = json_object_get_boolean(json_at(object, "/shared"));
	polled->merge = json_object_get_boolean(json_at(object, "/merge"));
	json_object_put(object);
	return polled->reading.count > 0;
}

void backlog_take(struct backlog *backlog, struct backlog *from)
{
	if (!from->first)
		return;
	*(backlog->last ? &backlog->last->next : &backlog->first) = from->first;
	backlog->last = from->last;
	backlog->count += from->count;
	backlog->bytes += from->bytes;
	*from = (struct backlog){0};
}

static int fail_file(const struct state_dir *dir, struct error *err)
{
	error_format(err, "%s: %m", state_dir_path(dir, BACKLOG_NAME).text);
	state_dir_fail(dir, err);
	return -1;
}

int backlog_load(struct backlog *backlog, const struct state_dir *dir, struct error *err)
{
	FILE *file = fopen(state_dir_path(dir, BACKLOG_NAME).text, "re");
	struct polled_reading polled;
	char *text = NULL;
	size_t size = 0;

	if (!file)
		return errno == ENOENT ? 0 : fail_file(dir, err);
	while (backlog->bytes < 2 * BACKLOG_MAX_BYTES && getline(&text, &size, file) > 0)
		if (parse_line(text, &polled))
			add_line(backlog, text, true);
	int result = ferror(file) ? fail_file(dir, err) : 0;
	fclose(file);
	free(text);
	return result;
}

static bool append_unsaved(const struct backlog *backlog, int fd)
{
	/* The line's end comes first, in case the last write was cut short. */
	for (const struct backlog_line *line = backlog->first; line; line = line->next)
		if (!line->saved && dprintf(fd, "\n%s", line->text) < 0)
			return false;
	return fsync(fd) == 0;
}

int backlog_save(struct backlog *backlog, const struct state_dir *dir, struct error *err)
{
	if (!backlog->last || backlog->last->saved)
		return 0;
	int fd = open(state_dir_path(dir, BACKLOG_NAME).text,
		      O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_file(dir, err);
	off_t before = lseek(fd, 0, SEEK_END);
	int result = append_unsaved(backlog, fd) ? 0 : fail_file(dir, err);
	/* Or each try on a full disk would leave another copy of the first few. */
	if (result < 0 && ftruncate(fd, before) < 0)
		fail_file(dir, err);
	close(fd);
	for (struct backlog_line *line = backlog->first; result == 0 && line; line = line->next)
		line->saved = true;
	return result;
}

static int store_line(struct history_db *history, const char *text, struct error *err)
{
	struct polled_reading polled;
	bool is_new;

	if (!parse_line(text, &polled))
		return 0;
	int64_t drive = history_db_add(history, &polled.reading, polled.shared, &is_new, err);
	if (drive < 0)
		return -1;
	/* What a merge brings in is left for the next reading to thin. */
	return polled.merge ? history_db_merge(history, drive, &polled.reading, err)
			    : history_db_thin(history, drive, err);
}

int backlog_store(struct backlog *backlog, struct history_db *history, const struct state_dir *dir,
		  struct error *err)
{
	int merged = 0;

	if (!backlog->first)
		return 0;
	if (history_db_begin(history, err) < 0)
		return -1;
	for (const struct backlog_line *line = backlog->first; line; line = line->next) {
		int result = store_line(history, line->text, err);

		if (result < 0)
			return -1;
		merged += result;
	}
	if (history_db_commit(history, err) < 0)
		return -1;
	if (merged)
		log_line("merged %d SMART histories into those of drives that have several paths",
			 merged);
	if (backlog->first->saved)
		unlink(state_dir_path(dir, BACKLOG_NAME).text);
	backlog_free(backlog);
	return 0;
}

void backlog_put_lines(const struct backlog *backlog, const struct polled_reading *drive, FILE *to)
{
	const struct reading *now = &drive->reading;
	bool placed = drive->shared || (reading_serial_is_weak(now) && !identity_is_proven(now));
	struct polled_reading polled;
	struct values_text values;

	for (const struct backlog_line *line = backlog->first; line; line = line->next) {
		const struct reading *then = &polled.reading;

		if (!parse_line(line->text, &polled) || !identity_allows(then, now) ||
		    !identity_hours_fit(now, then->time_s, reading_hours(then)) ||
		    (placed && strcmp(then->place, now->place) != 0))
			continue;
		values_format(&values, then);
		recent_days_put_line(to, then->time_s, values.text);
	}
}

void backlog_free(struct backlog *backlog)
{
	for (struct backlog_line *line = backlog->first, *next; line; line = next) {
		next = line->next;
		free(line);
	}
	*backlog = (struct backlog){0};
}
