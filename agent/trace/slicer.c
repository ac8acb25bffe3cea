#include "agent/trace/slicer.h"

#define LARGEST_SLICE_BYTES                                                  \
	(sizeof(struct slice) + SLICE_ENTRIES * sizeof(struct slice_entry) + \
	 IO_CLASSES * sizeof(struct class_sums))

_Static_assert(sizeof(struct class_sums) % _Alignof(struct slice) == 0, "slices lie end to end");

bool slicer_init(struct slicer *slicer, struct stream *stream)
{
	*slicer = (struct slicer){.stream = stream, .bytes = malloc(SLICER_BYTES)};
	return queue_init(&slicer->queue, sizeof(size_t), SLICER_QUEUE) && slicer->bytes;
}

void slicer_free(struct slicer *slicer)
{
	queue_free(&slicer->queue);
	free(slicer->bytes);
}

/* It starts again from the first byte whenever it can, so that few pages are ever touched. */
static bool find_room(struct slicer *slicer, size_t *place)
{
	const size_t *oldest = queue_oldest_pushed(&slicer->queue);

	*place = !oldest || slicer->used_to + LARGEST_SLICE_BYTES > SLICER_BYTES ? 0
										 : slicer->used_to;
	return queue_back(&slicer->queue) &&
	       (!oldest || *oldest < *place || *oldest >= *place + LARGEST_SLICE_BYTES);
}

static void hand_on(struct slicer *slicer, const struct slice *slice, size_t place)
{
	struct slice *copy = (struct slice *)(slicer->bytes + place);
	struct slice_entry *entries = (struct slice_entry *)(copy + 1);
	struct class_sums *classes =
		mempcpy(entries, slice->entries, slice->entry_count * sizeof(*entries));
	const char *end = mempcpy(classes, slice->classes, slice->class_count * sizeof(*classes));

	*copy = *slice;
	copy->entries = entries;
	copy->classes = classes;
	slicer->used_to = (size_t)(end - slicer->bytes);
	queue_push(&slicer->queue, &place);
}

void slicer_advance(struct slicer *slicer, int64_t now_ns, const struct silence *silence)
{
	struct ledger *ledger = stream_ledger(slicer->stream);
	const struct stream_counts *counts = stream_counts(slicer->stream);
	float prices[COUNT_OF(slicer->prices)];
	size_t place;

	slicer->resetting |= silence->has_fault;
	if (!ledger_is_due(ledger, now_ns))
		return;
	if (!find_room(slicer, &place)) {
		slicer->overdue = true;
		return;
	}
	now_ns = max_i64(now_ns, counts->last_event_ns);
	stream_tell_waiting(slicer->stream, now_ns);
	/* Requests that were issued unseen are nobody's, and at least as old as the silence. */
	if (silence->hung_ns > ledger->slice.oldest.latency_ns)
		ledger_wait(ledger, &(struct io){.issue_ns = now_ns - silence->hung_ns}, NULL,
			    now_ns);
	struct slice *slice = ledger_close(ledger, now_ns);
	slice->resetting = slicer->resetting;
	slice->has_gap = slicer->overdue || counts->lost != slicer->lost;
	hand_on(slicer, slice, place);

	slicer->lost = counts->lost;
	slicer->resetting = slicer->overdue = false;
	for (size_t i = 0; i < COUNT_OF(prices); i++)
		prices[i] = atomic_load_explicit(&slicer->prices[i], memory_order_relaxed);
	memcpy(&ledger->prices, prices, sizeof(prices));
	ledger_begin(ledger, now_ns);
}

const struct slice *slicer_next(const struct slicer *slicer)
{
	const size_t *place = queue_front(&slicer->queue);

	return place ? (const struct slice *)(slicer->bytes + *place) : NULL;
}

void slicer_drop(struct slicer *slicer)
{
	queue_drop(&slicer->queue);
}

void slicer_set_prices(struct slicer *slicer, const struct prices *prices)
{
	float values[COUNT_OF(slicer->prices)];

	memcpy(values, prices, sizeof(values));
	for (size_t i = 0; i < COUNT_OF(values); i++)
		atomic_store_explicit(&slicer->prices[i], values[i], memory_order_relaxed);
}
