#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#define MAX_THREADS 16

struct pool {
	size_t count;
	parallel_job_fn *job;
	void *context;
	struct error *err;
	atomic_size_t next;
	atomic_bool failed;
};

static void *work(void *context)
{
	struct pool *pool = context;
	struct error err;

	for (size_t index; !pool->failed && (index = pool->next++) < pool->count;)
		if (pool->job(pool->context, index, &err) < 0 &&
		    !atomic_exchange(&pool->failed, true))
			*pool->err = err;
	return NULL;
}

size_t parallel_core_count(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

int parallel_run(size_t count, parallel_job_fn *job, void *context, struct error *err)
{
	struct pool pool = {count, job, context, err};
	pthread_t threads[MAX_THREADS];
	size_t usable = parallel_core_count();
	size_t started = 0;

	while (started + 1 < usable && started + 1 < count && started < MAX_THREADS &&
	       pthread_create(&threads[started], NULL, work, &pool) == 0)
		started++;
	work(&pool);
	while (started)
		pthread_join(threads[--started], NULL);
	return pool.failed ? -1 : 0;
}
