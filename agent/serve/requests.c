#include "agent/serve/requests.h"

#include <inttypes.h>
#include <string.h>

#include "agent/serve/orders.h"

static char *status_text(const struct status_sources *sources, enum status_detail detail)
{
	json_object *status = status_object(sources, detail);
	const char *text = json_object_to_json_string_ext(status, JSON_C_TO_STRING_PLAIN);
	char *copy = text ? strdup(text) : NULL;

	json_object_put(status);
	return copy;
}

static char *counters_text(const struct readers *readers, struct control_progress *progress)
{
	char *text;

	if (!readers->counters ||
	    asprintf(&text, "%016" PRIx64, (uint64_t)readers->board.board->counters_id) < 0)
		return NULL;
	progress->fd = &readers->counters_fd;
	return text;
}

char *requests_answer(void *context, const char *request, struct control_progress *progress)
{
	const struct status_sources *sources = context;
	struct events *events = sources->events;
	bool first = progress->calls == 0, for_top = strcmp(request, "top") == 0;

	if (request[0] == '{')
		return orders_answer(sources, request, progress);
	if (for_top || strcmp(request, "status") == 0)
		return first ? status_text(sources, for_top ? STATUS_PROCESSES : STATUS_BRIEF)
			     : NULL;
	if (strcmp(request, COUNTERS_REQUEST) == 0)
		return first ? counters_text(sources->readers, progress) : NULL;
	if (strcmp(request, "stalls") == 0)
		return logbook_next_piece(sources->logbook, RECORD_STALL, &progress->cursor);
	if (strcmp(request, "events stored") == 0)
		return logbook_next_piece(sources->logbook, RECORD_EVENT, &progress->cursor);
	bool only_new = strcmp(request, "events new") == 0;
	progress->follow = only_new || strcmp(request, "events") == 0;
	if (!progress->follow && strcmp(request, "events once") != 0)
		return NULL;
	if (first)
		progress->cursor = only_new ? events_count(events) : events_oldest(events);
	return events_next(events, &progress->cursor);
}
