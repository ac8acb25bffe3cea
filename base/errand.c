#include "base/errand.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

struct errand {
	pthread_mutex_t lock;
	pthread_cond_t ended;
	bool done;
	atomic_uint holders;
	void (*run)(void *data);
	max_align_t data[];
};

void errand_drop(struct errand *errand)
{
	if (!errand || --errand->holders)
		return;
	pthread_cond_destroy(&errand->ended);
	pthread_mutex_destroy(&errand->lock);
	free(errand);
}

static void *work(void *context)
{
	struct errand *errand = context;

	pthread_setname_np(pthread_self(), "blkcast-errand");
	errand->run(errand->data);
	pthread_mutex_lock(&errand->lock);
	errand->done = true;
	pthread_cond_broadcast(&errand->ended);
	pthread_mutex_unlock(&errand->lock);
	errand_drop(errand);
	return NULL;
}

struct errand *errand_start(void (*run)(void *data), const void *data, size_t bytes)
{
	struct errand *errand = malloc(sizeof(*errand) + bytes);
	pthread_condattr_t monotonic;
	sigset_t all, before;
	pthread_t thread;

	if (!errand)
		return NULL;
	*errand = (struct errand){PTHREAD_MUTEX_INITIALIZER, .holders = 2, .run = run};
	memcpy(errand->data, data, bytes);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&errand->ended, &monotonic);
	/* A signal for the process must not be left with a thread that is stuck. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&thread, NULL, work, errand);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure) {
		free(errand);
		return NULL;
	}
	pthread_detach(thread);
	return errand;
}

const void *errand_result(struct errand *errand, int64_t deadline_ns)
{
	struct timespec deadline = clock_timespec(deadline_ns);

	pthread_mutex_lock(&errand->lock);
	while (!errand->done &&
	       pthread_cond_timedwait(&errand->ended, &errand->lock, &deadline) == 0)
		;
	bool done = errand->done;
	pthread_mutex_unlock(&errand->lock);
	return done ? errand->data : NULL;
}
