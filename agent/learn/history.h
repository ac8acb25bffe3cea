/*
 * A disk's recent I/Os, kept for the learner. One thread adds while another reads. They outlast any
 * idle spell, so they are packed, to about 7 bytes each. Only what the forecasts use is kept: not
 * whose an I/O was, its wait, or the fields that only the live path has.
 */
#ifndef AGENT_LEARN_HISTORY_H
#define AGENT_LEARN_HISTORY_H

#include <pthread.h>

#include "base/error.h"
#include "model/latency/train/workload.h"

#define HISTORY_IOS 65536

struct history {
	pthread_mutex_t lock;
	uint8_t *packed;
	size_t packed_bytes, count;
	struct io before_first, last; /* each is packed as its difference from the one before */
	uint64_t added;
	bool skipped; /* the adding thread's */
	struct workload lately;
};

/* Returns false if out of memory; history_free is safe either way. */
bool history_init(struct history *history);
void history_free(struct history *history);

/*
 * It skips them rather than wait for the reader, which has the lowest priority and on a busy host
 * can be kept from the CPU for seconds.
 */
void history_add(struct history *history, const struct io *ios, size_t count);

/* Says that some I/Os were left out here. */
void history_skip(struct history *history);

/* How many have ever been added. */
uint64_t history_added(struct history *history);

/* The load since the last call that returned true, once that is enough I/O to judge by. */
bool history_take_workload(struct history *history, struct workload *workload);

/* Copies what it holds, oldest first, for trace_free. `*added` is the count as of the copy. */
int history_copy(struct history *history, struct trace *copy, uint64_t *added, struct error *err);

#endif
