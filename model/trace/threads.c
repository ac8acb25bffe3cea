#include "model/trace/threads.h"

#include <string.h>

void threads_init(struct threads *threads)
{
	memset(threads, 0, sizeof(*threads));
	threads->spare = 1;
	for (uint16_t i = 1; i < THREADS_MAX; i++)
		threads->entries[i].chain = (uint16_t)(i + 1);
}

/* The link that points to the thread's entry, or the empty link that ends its bucket. */
static uint16_t *find(struct threads *threads, uint32_t tid)
{
	uint16_t *link = &threads->buckets[(tid * 2654435761U >> 16) % COUNT_OF(threads->buckets)];

	while (*link && threads->entries[*link].tid != tid)
		link = &threads->entries[*link].chain;
	return link;
}

static void leave_ring(struct threads *threads, const struct thread_entry *entry)
{
	threads->entries[entry->older].newer = entry->newer;
	threads->entries[entry->newer].older = entry->older;
}

static void forget_oldest(struct threads *threads)
{
	uint16_t oldest = threads->entries[0].newer;
	struct thread_entry *entry = &threads->entries[oldest];

	leave_ring(threads, entry);
	*find(threads, entry->tid) = entry->chain;
	entry->chain = threads->spare;
	threads->spare = oldest;
	threads->count--;
}

uint16_t threads_active(struct threads *threads, int64_t now_ns)
{
	const struct thread_entry *head = &threads->entries[0];

	while (threads->count &&
	       now_ns - threads->entries[head->newer].seen_ns > THREADS_HORIZON_NS)
		forget_oldest(threads);
	return threads->count;
}

uint16_t threads_saw(struct threads *threads, uint32_t tid, int64_t now_ns)
{
	struct thread_entry *entries = threads->entries;

	if (!tid)
		return threads_active(threads, now_ns);
	uint16_t at = *find(threads, tid);
	if (at) {
		leave_ring(threads, &entries[at]);
	} else {
		if (!threads->spare)
			forget_oldest(threads);
		at = threads->spare;
		threads->spare = entries[at].chain;
		entries[at] = (struct thread_entry){.tid = tid};
		*find(threads, tid) = at;
		threads->count++;
	}
	entries[at].seen_ns = now_ns;
	entries[at].older = entries[0].older;
	entries[at].newer = 0;
	entries[entries[0].older].newer = at;
	entries[0].older = at;
	return threads_active(threads, now_ns);
}
