/* The last events, as lines of JSON. Any thread but the tracer adds; each reader keeps a cursor. */
#ifndef AGENT_CORE_EVENTS_H
#define AGENT_CORE_EVENTS_H

#include <pthread.h>

#include "base/json.h"

#define EVENTS_KEPT 1024

struct events {
	pthread_mutex_t lock;
	char *lines[EVENTS_KEPT];
	uint64_t count;
};

#define EVENTS_INITIALIZER                \
	{                                 \
		PTHREAD_MUTEX_INITIALIZER \
	}

/* An object with the time and the kind, for the caller to add to. */
json_object *event_new(const char *kind, const char *disk_name, const char *disk_id);

/* Takes over the object, and logs it too. */
void events_add(struct events *events, json_object *event);

uint64_t events_count(struct events *events);

/*
 * The line at the cursor, to be freed, or NULL if there is none yet. A reader that has fallen too
 * far behind first gets an event that says how many it missed.
 */
char *events_next(struct events *events, uint64_t *cursor);

/* The oldest cursor that misses nothing. */
uint64_t events_oldest(struct events *events);

void events_free(struct events *events);

#endif
