/* Runs independent jobs on as many threads as there are cores to use. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

#include "base/error.h"

/* How many cores the calling thread may run on: at least 1. */
size_t parallel_core_count(void);

typedef int parallel_job_fn(void *context, size_t index, struct error *err);

/* Returns -1, with a message from one of them, if any job failed. */
int parallel_run(size_t count, parallel_job_fn *job, void *context, struct error *err);

#endif
