#include "agent/learn/history.h"

#include <stdlib.h>

bool history_init(struct history *history)
{
	*history = (struct history){.lock = PTHREAD_MUTEX_INITIALIZER,
				    .ios = calloc(HISTORY_IOS, sizeof(struct io))};
	return history->ios;
}

void history_free(struct history *history)
{
	free(history->ios);
}

void history_add(struct history *history, const struct io *ios, size_t count)
{
	if (pthread_mutex_trylock(&history->lock) != 0) {
		history->skipped = true;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct io *io = &history->ios[history->added++ % HISTORY_IOS];

		*io = ios[i];
		io->lost |= history->skipped;
		history->skipped = false;
		workload_add(&history->lately, io);
	}
	pthread_mutex_unlock(&history->lock);
}

void history_skip(struct history *history)
{
	history->skipped = true;
}

uint64_t history_added(struct history *history)
{
	pthread_mutex_lock(&history->lock);
	uint64_t added = history->added;
	pthread_mutex_unlock(&history->lock);
	return added;
}

bool history_take_workload(struct history *history, struct workload *workload)
{
	pthread_mutex_lock(&history->lock);
	bool enough = history->lately.ios >= WORKLOAD_MIN_IOS;
	if (enough) {
		*workload = history->lately;
		history->lately = (struct workload){0};
	}
	pthread_mutex_unlock(&history->lock);
	return enough;
}

int history_copy(struct history *history, struct trace *copy, uint64_t *added, struct error *err)
{
	*copy = (struct trace){malloc(HISTORY_IOS * sizeof(struct io)), 0};
	if (!copy->ios)
		return fail_no_memory(err);
	pthread_mutex_lock(&history->lock);
	*added = history->added;
	for (uint64_t i = *added > HISTORY_IOS ? *added - HISTORY_IOS : 0; i < *added; i++)
		copy->ios[copy->count++] = history->ios[i % HISTORY_IOS];
	pthread_mutex_unlock(&history->lock);
	return 0;
}
