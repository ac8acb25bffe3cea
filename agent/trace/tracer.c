#include "agent/trace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parallel.h"

#define PRIORITY_GAIN 10
#define TIMER_SLACK_NS 1000
#define LONGEST_SLEEP_NS (3600 * NS_PER_S)

/* Disks on one thread share its wake-ups, and it can follow about this many million IOPS. */
#define DISKS_A_SHARD 4

enum order { ORDER_NONE, ORDER_ADD, ORDER_REMOVE, ORDER_REFRESH, ORDER_STOP };

struct shard {
	pthread_t thread;
	int wake_fd;

	/* Callers queue on the mutex. The thread never touches it. */
	pthread_mutex_t callers;
	_Atomic enum order order;
	struct monitor *subject;
	sem_t done;

	size_t count;
	struct monitor *monitors[MAX_RINGS];
	int64_t due_ns[MAX_RINGS];
	struct pollfd watch[MAX_RINGS + 1]; /* the wake_fd follows the monitors */
};

static void obey(struct shard *shard, enum order order)
{
	if (order == ORDER_ADD)
		shard->monitors[shard->count++] = shard->subject;
	for (size_t i = 0; order == ORDER_REMOVE && i < shard->count; i++)
		if (shard->monitors[i] == shard->subject)
			shard->monitors[i] = shard->monitors[--shard->count];
	memset(shard->due_ns, 0, shard->count * sizeof(shard->due_ns[0]));
}

/* Returns when the next step is due. */
static int64_t step_due(struct shard *shard)
{
	int64_t now_ns = clock_now_ns(), next_ns = now_ns + LONGEST_SLEEP_NS;

	for (size_t i = 0; i < shard->count; i++) {
		if (shard->due_ns[i] <= now_ns || shard->watch[i].revents) {
			struct monitor_wakeup wakeup = monitor_step(shard->monitors[i]);

			shard->due_ns[i] = wakeup.next_step_ns;
			shard->watch[i] = (struct pollfd){wakeup.wake_fd, POLLIN, 0};
		}
		if (shard->due_ns[i] < next_ns)
			next_ns = shard->due_ns[i];
	}
	return next_ns;
}

static void sleep_until(struct shard *shard, int64_t wake_ns)
{
	struct timespec timeout = clock_timespec(wake_ns - clock_now_ns());
	struct pollfd *wake_fd = &shard->watch[shard->count];
	eventfd_t rings;

	*wake_fd = (struct pollfd){shard->wake_fd, POLLIN, 0};
	if (ppoll(shard->watch, shard->count + 1, &timeout, NULL) > 0 && wake_fd->revents)
		eventfd_read(shard->wake_fd, &rings);
}

static void *trace(void *context)
{
	struct shard *shard = context;

	pthread_setname_np(pthread_self(), "blkcast-tracer");
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	for (;;) {
		enum order order = atomic_exchange(&shard->order, ORDER_NONE);

		if (order != ORDER_NONE)
			obey(shard, order);
		int64_t next_ns = step_due(shard);
		if (order != ORDER_NONE)
			sem_post(&shard->done);
		if (order == ORDER_STOP)
			return NULL;
		sleep_until(shard, next_ns);
	}
}

static void command(struct shard *shard, enum order order, struct monitor *subject)
{
	pthread_mutex_lock(&shard->callers);
	shard->subject = subject;
	shard->order = order;
	eventfd_write(shard->wake_fd, 1);
	while (sem_wait(&shard->done) < 0 && errno == EINTR)
		;
	pthread_mutex_unlock(&shard->callers);
}

static void shard_free(struct shard *shard)
{
	if (shard->wake_fd >= 0)
		close(shard->wake_fd);
	sem_destroy(&shard->done);
	pthread_mutex_destroy(&shard->callers);
	free(shard);
}

static struct shard *shard_start(void)
{
	struct shard *shard = calloc(1, sizeof(*shard));

	if (!shard)
		return NULL;
	pthread_mutex_init(&shard->callers, NULL);
	sem_init(&shard->done, 0, 0);
	shard->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (shard->wake_fd >= 0 && !(errno = pthread_create(&shard->thread, NULL, trace, shard)))
		return shard;
	shard_free(shard);
	return NULL;
}

struct tracer {
	size_t count;
	struct shard *shards[TRACER_MAX_THREADS];

	/* For the one thread that adds and removes. */
	size_t disks[TRACER_MAX_THREADS];
	uint8_t shard_of[MAX_RINGS];
};

size_t tracer_usual_threads(void)
{
	size_t half = parallel_core_count() / 2;

	return half < 1 ? 1 : half < TRACER_MAX_THREADS ? half : TRACER_MAX_THREADS;
}

int tracer_raise_priority(void)
{
	int nice = getpriority(PRIO_PROCESS, 0);

	setpriority(PRIO_PROCESS, 0, nice - PRIORITY_GAIN);
	return nice;
}

struct tracer *tracer_start(size_t threads, int caller_nice, struct error *err)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	while (tracer && tracer->count < threads && (tracer->shards[tracer->count] = shard_start()))
		tracer->count++;
	if (!tracer || tracer->count < threads) {
		error_format(err, "cannot start a tracer thread: %m");
		tracer_stop(tracer);
		return NULL;
	}
	setpriority(PRIO_PROCESS, 0, caller_nice);
	return tracer;
}

void tracer_stop(struct tracer *tracer)
{
	for (size_t i = 0; tracer && i < tracer->count; i++) {
		command(tracer->shards[i], ORDER_STOP, NULL);
		pthread_join(tracer->shards[i]->thread, NULL);
		shard_free(tracer->shards[i]);
	}
	free(tracer);
}

/* Each thread is filled before the next is woken at all. After that, the emptiest. */
void tracer_add(struct tracer *tracer, struct monitor *monitor)
{
	size_t at = 0;

	for (size_t i = 1; i < tracer->count && tracer->disks[at] >= DISKS_A_SHARD; i++)
		at = tracer->disks[i] < tracer->disks[at] ? i : at;
	tracer->disks[at]++;
	tracer->shard_of[monitor_board_slot(monitor)] = (uint8_t)at;
	command(tracer->shards[at], ORDER_ADD, monitor);
}

size_t tracer_thread_of(const struct tracer *tracer, const struct monitor *monitor)
{
	return tracer->shard_of[monitor_board_slot(monitor)];
}

void tracer_remove(struct tracer *tracer, struct monitor *monitor)
{
	size_t at = tracer_thread_of(tracer, monitor);

	tracer->disks[at]--;
	command(tracer->shards[at], ORDER_REMOVE, monitor);
}

void tracer_refresh(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->count; i++)
		command(tracer->shards[i], ORDER_REFRESH, NULL);
}
