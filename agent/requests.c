#include "agent/requests.h"

#include <string.h>

#include "agent/clock.h"
#include "agent/status.h"

char *requests_answer(void *context, const char *request, struct control_progress *progress)
{
	const struct requests *requests = context;
	struct events *events = requests->fleet->events;
	bool first = progress->calls == 0;

	if (strcmp(request, "status") == 0)
		return first ? status_json(requests->fleet, requests->smart, requests->pinned,
					   clock_now_ns() - requests->started_ns)
			     : NULL;
	bool only_new = strcmp(request, "events new") == 0;
	progress->follow = only_new || strcmp(request, "events") == 0;
	if (!progress->follow && strcmp(request, "events once") != 0)
		return NULL;
	if (first)
		progress->cursor = only_new ? events_count(events) : events_oldest(events);
	return events_next(events, &progress->cursor);
}
