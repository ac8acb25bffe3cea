/*
 * A call that may wait on a hung disk, where no signal can end it. It runs on a thread of its own,
 * so the caller waits only as long as it chooses, and can come back for the result. Keep the errand
 * until it is done, and start no second one meanwhile, or stuck threads pile up.
 */
#ifndef BASE_ERRAND_H
#define BASE_ERRAND_H

#include <stddef.h>
#include <stdint.h>

struct errand;

/* `run` gets a copy of the data, and may use nothing else of the caller's. NULL on failure. */
struct errand *errand_start(void (*run)(void *data), const void *data, size_t bytes);

/* The copy as `run` left it, or NULL if it has not ended by that time of CLOCK_MONOTONIC. */
const void *errand_result(struct errand *errand, int64_t deadline_ns);

/* Whether or not it has ended. NULL is allowed. */
void errand_drop(struct errand *errand);

#endif
