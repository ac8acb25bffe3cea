/*
 * The I/Os in flight in a replay or a simulation, taken in the order of their ends. Those that end
 * together are taken in the order of their issues.
 */
#ifndef MODEL_TRACE_FLIGHTS_H
#define MODEL_TRACE_FLIGHTS_H

#include <stddef.h>
#include <stdint.h>

struct flight {
	int64_t end_ns;
	size_t index; /* how many were added before it */
	void *note;   /* the caller's. It never moves */
};

/* Set `note_bytes`, and zero the rest. */
struct flights {
	size_t note_bytes;
	struct flight *heap; /* beyond `count` lie notes to use again */
	size_t count, notes, room, added;
};

void flights_free(struct flights *flights);

/* Returns its note, to be filled in. NULL if out of memory. */
void *flights_add(struct flights *flights, int64_t end_ns);

/* There must be one. Its note is valid until the next is added. */
struct flight flights_take(struct flights *flights);

/* INT64_MAX if there is none. */
static inline int64_t flights_next_end_ns(const struct flights *flights)
{
	return flights->count ? flights->heap[0].end_ns : INT64_MAX;
}

#endif
