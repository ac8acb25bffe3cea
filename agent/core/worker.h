/* A background thread that does a run every so often, or sooner when told to. */
#ifndef AGENT_CORE_WORKER_H
#define AGENT_CORE_WORKER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct worker {
	/* Set these, and zero the rest. */
	const char *name;
	int nice;
	int trigger_fd;		       /* the run is also done when this is readable; -1 for none */
	int64_t (*run)(void *context); /* returns how long to rest, in nanoseconds */
	void *context;
	void (*finish)(void *context); /* optional: the thread's last act */
	unsigned time_scale;	       /* optional: its own clock runs this many times as fast */

	pthread_t thread;
	int wake_fd;
	atomic_bool started;
	atomic_bool stopping; /* a long run should look at this */
};

int worker_start(struct worker *worker, struct error *err);
void worker_wake(struct worker *worker);

/* The worker's own clock, by which its rests are measured. */
int64_t worker_now_ns(const struct worker *worker);

/* Returns false if the thread is stuck, as on a hung disk. What it uses must then not be freed. */
bool worker_stop(struct worker *worker);

#endif
