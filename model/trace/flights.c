#include "model/trace/flights.h"

#include <stdbool.h>
#include <stdlib.h>

void flights_free(struct flights *flights)
{
	for (size_t i = 0; i < flights->notes; i++)
		free(flights->heap[i].note);
	free(flights->heap);
}

static bool sooner(const struct flight *a, const struct flight *b)
{
	return a->end_ns < b->end_ns || (a->end_ns == b->end_ns && a->index < b->index);
}

static bool add_note(struct flights *flights)
{
	if (flights->notes == flights->room) {
		size_t room = 2 * flights->room + 64;
		struct flight *heap = reallocarray(flights->heap, room, sizeof(*heap));

		if (!heap)
			return false;
		flights->heap = heap;
		flights->room = room;
	}
	void *note = malloc(flights->note_bytes);
	if (note)
		flights->heap[flights->notes++].note = note;
	return note;
}

void *flights_add(struct flights *flights, int64_t end_ns)
{
	if (flights->count == flights->notes && !add_note(flights))
		return NULL;
	struct flight *heap = flights->heap;
	size_t at = flights->count++;
	struct flight flight = {end_ns, flights->added++, heap[at].note};

	for (; at && sooner(&flight, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = flight;
	return flight.note;
}

struct flight flights_take(struct flights *flights)
{
	struct flight *heap = flights->heap;
	size_t count = --flights->count, at = 0;
	struct flight ended = heap[0], last = heap[count];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && sooner(&heap[child + 1], &heap[child]);
		if (!sooner(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	heap[count] = ended;
	return ended;
}
