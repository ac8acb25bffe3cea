#include <pthread.h>

#include "agent/trace/queue.h"
#include "agent/trace/seqlock.h"
#include "tests/support/support.h"

#define COUNT 100000

struct value {
	uint64_t words[5];
};

struct shared {
	struct queue queue;
	SEQLOCK_FOR(struct value, latest);
};

static void *produce(void *context)
{
	struct shared *shared = context;

	for (uint64_t i = 1; i <= COUNT; i++) {
		seqlock_write(shared->latest, &(struct value){{i, i, i, i, i}},
			      sizeof(struct value));
		while (!queue_push(&shared->queue, &i))
			sched_yield();
	}
	return NULL;
}

Test(handoff, a_reader_sees_every_item_in_order_and_no_torn_value)
{
	struct shared shared = {0};
	uint64_t seen = 0, wrong = 0, items[7];
	struct value value;
	pthread_t producer;

	cr_assert(queue_init(&shared.queue, sizeof(uint64_t), 256));
	cr_assert_eq(pthread_create(&producer, NULL, produce, &shared), 0);
	while (seen < COUNT) {
		size_t count = queue_pop(&shared.queue, items, COUNT_OF(items));

		for (size_t i = 0; i < count; i++)
			wrong += items[i] != ++seen;
		seqlock_read(shared.latest, &value, sizeof(value));
		wrong += value.words[0] != value.words[4] || value.words[0] < seen;
	}
	pthread_join(producer, NULL);
	cr_assert_eq(wrong, 0);
	queue_free(&shared.queue);
}
