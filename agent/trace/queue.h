/* A bounded queue from one thread to one other. Neither side ever waits or takes a lock. */
#ifndef AGENT_TRACE_QUEUE_H
#define AGENT_TRACE_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct queue {
	char *items;
	size_t item_bytes, capacity;
	atomic_size_t pushed, popped;
};

/* `capacity` is a power of two. A place is touched only when used. Returns false if out of memory.
 */
static inline bool queue_init(struct queue *queue, size_t item_bytes, size_t capacity)
{
	*queue = (struct queue){reallocarray(NULL, capacity, item_bytes), item_bytes, capacity, 0,
				0};
	return queue->items;
}

static inline void queue_free(struct queue *queue)
{
	free(queue->items);
}

static inline char *queue_item(const struct queue *queue, size_t position)
{
	return queue->items + (position & (queue->capacity - 1)) * queue->item_bytes;
}

/* The place of the next item, to be filled and then committed. NULL if the queue is full. */
static inline void *queue_back(const struct queue *queue)
{
	size_t pushed = atomic_load_explicit(&queue->pushed, memory_order_relaxed);

	if (pushed - atomic_load_explicit(&queue->popped, memory_order_acquire) == queue->capacity)
		return NULL;
	return queue_item(queue, pushed);
}

/* For the thread that pushes. While it is, that thread may change `items`. */
static inline bool queue_is_empty(const struct queue *queue)
{
	return atomic_load_explicit(&queue->popped, memory_order_acquire) ==
	       atomic_load_explicit(&queue->pushed, memory_order_relaxed);
}

/* For the thread that pushes: the oldest item that may still be in use, or NULL. */
static inline const void *queue_oldest_pushed(const struct queue *queue)
{
	size_t popped = atomic_load_explicit(&queue->popped, memory_order_acquire);

	return popped == atomic_load_explicit(&queue->pushed, memory_order_relaxed)
		       ? NULL
		       : queue_item(queue, popped);
}

static inline void queue_commit(struct queue *queue)
{
	size_t pushed = atomic_load_explicit(&queue->pushed, memory_order_relaxed);

	atomic_store_explicit(&queue->pushed, pushed + 1, memory_order_release);
}

/* Returns false if the queue is full. */
static inline bool queue_push(struct queue *queue, const void *item)
{
	void *place = queue_back(queue);

	if (!place)
		return false;
	memcpy(place, item, queue->item_bytes);
	queue_commit(queue);
	return true;
}

/* The oldest item, which stays in place until it is dropped. NULL if there is none. */
static inline const void *queue_front(const struct queue *queue)
{
	size_t popped = atomic_load_explicit(&queue->popped, memory_order_relaxed);

	if (atomic_load_explicit(&queue->pushed, memory_order_acquire) == popped)
		return NULL;
	return queue_item(queue, popped);
}

static inline void queue_drop(struct queue *queue)
{
	size_t popped = atomic_load_explicit(&queue->popped, memory_order_relaxed);

	atomic_store_explicit(&queue->popped, popped + 1, memory_order_release);
}

/* Takes up to `most` items at once, and returns how many. */
static inline size_t queue_pop(struct queue *queue, void *items, size_t most)
{
	size_t popped = atomic_load_explicit(&queue->popped, memory_order_relaxed);
	size_t count = atomic_load_explicit(&queue->pushed, memory_order_acquire) - popped;

	count = count < most ? count : most;
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * queue->item_bytes, queue_item(queue, popped + i),
		       queue->item_bytes);
	atomic_store_explicit(&queue->popped, popped + count, memory_order_release);
	return count;
}

#endif
