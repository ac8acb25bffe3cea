#include "agent/core/events.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/date.h"
#include "base/log.h"

json_object *event_new(const char *kind, const char *disk_name, const char *disk_id)
{
	json_object *event = json_object_new_object();

	json_put_text(event, "time", format_timestamp(clock_ns(CLOCK_REALTIME)).text);
	json_put_text(event, "event", kind);
	json_put_text(event, "name", disk_name);
	json_put_text(event, "id", disk_id);
	return event;
}

static char *to_line(json_object *event)
{
	char *line;

	if (asprintf(&line, "%s\n",
		     json_object_to_json_string_ext(event, JSON_C_TO_STRING_NOSLASHESCAPE)) < 0)
		line = NULL;
	json_object_put(event);
	return line;
}

void events_add(struct events *events, json_object *event)
{
	char *line = to_line(event);

	if (!line)
		return;
	log_line("%.*s", (int)strlen(line) - 1, line);
	pthread_mutex_lock(&events->lock);
	char **place = &events->lines[events->count++ % EVENTS_KEPT];
	free(*place);
	*place = line;
	pthread_mutex_unlock(&events->lock);
}

uint64_t events_count(struct events *events)
{
	pthread_mutex_lock(&events->lock);
	uint64_t count = events->count;
	pthread_mutex_unlock(&events->lock);
	return count;
}

uint64_t events_oldest(struct events *events)
{
	uint64_t count = events_count(events);

	return count > EVENTS_KEPT ? count - EVENTS_KEPT : 0;
}

char *events_next(struct events *events, uint64_t *cursor)
{
	char *line = NULL;

	pthread_mutex_lock(&events->lock);
	if (events->count - *cursor > EVENTS_KEPT) {
		json_object *event = event_new("missed", NULL, NULL);

		json_put_count(event, "count", events->count - *cursor - EVENTS_KEPT);
		*cursor = events->count - EVENTS_KEPT;
		line = to_line(event);
	} else if (*cursor < events->count) {
		line = strdup(events->lines[(*cursor)++ % EVENTS_KEPT]);
	}
	pthread_mutex_unlock(&events->lock);
	return line;
}

void events_free(struct events *events)
{
	for (size_t i = 0; i < EVENTS_KEPT; i++)
		free(events->lines[i]);
}
