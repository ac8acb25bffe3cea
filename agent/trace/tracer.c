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

#include "agent/clock.h"

#define PRIORITY_GAIN 10
#define TIMER_SLACK_NS 1000

enum order { ORDER_NONE, ORDER_ADD, ORDER_REMOVE, ORDER_REFRESH, ORDER_STOP };

struct tracer {
	pthread_t thread;
	int doorbell;

	/* Callers queue on the mutex. The thread never touches it. */
	pthread_mutex_t callers;
	_Atomic enum order order;
	struct monitor *subject;
	sem_t done;

	size_t count;
	struct monitor *monitors[MAX_RINGS];
	int64_t due_ns[MAX_RINGS];
	struct pollfd watch[MAX_RINGS + 1]; /* the doorbell follows the monitors */
};

static void obey(struct tracer *tracer, enum order order)
{
	if (order == ORDER_ADD)
		tracer->monitors[tracer->count++] = tracer->subject;
	for (size_t i = 0; order == ORDER_REMOVE && i < tracer->count; i++)
		if (tracer->monitors[i] == tracer->subject)
			tracer->monitors[i] = tracer->monitors[--tracer->count];
	memset(tracer->due_ns, 0, tracer->count * sizeof(tracer->due_ns[0]));
}

/* Returns when the next step is due. */
static int64_t step_due(struct tracer *tracer)
{
	int64_t now_ns = clock_now_ns(), next_ns = now_ns + NS_PER_S;

	for (size_t i = 0; i < tracer->count; i++) {
		if (tracer->due_ns[i] <= now_ns || tracer->watch[i].revents) {
			struct monitor_wish wish = monitor_step(tracer->monitors[i]);

			tracer->due_ns[i] = wish.next_step_ns;
			tracer->watch[i] = (struct pollfd){wish.wake_fd, POLLIN, 0};
		}
		if (tracer->due_ns[i] < next_ns)
			next_ns = tracer->due_ns[i];
	}
	return next_ns;
}

static void sleep_until(struct tracer *tracer, int64_t wake_ns)
{
	struct timespec timeout = clock_timespec(wake_ns - clock_now_ns());
	struct pollfd *doorbell = &tracer->watch[tracer->count];
	eventfd_t rings;

	*doorbell = (struct pollfd){tracer->doorbell, POLLIN, 0};
	if (ppoll(tracer->watch, tracer->count + 1, &timeout, NULL) > 0 && doorbell->revents)
		eventfd_read(tracer->doorbell, &rings);
}

static void *trace(void *context)
{
	struct tracer *tracer = context;

	pthread_setname_np(pthread_self(), "blkcast-tracer");
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	for (;;) {
		enum order order = atomic_exchange(&tracer->order, ORDER_NONE);

		if (order != ORDER_NONE)
			obey(tracer, order);
		int64_t next_ns = step_due(tracer);
		if (order != ORDER_NONE)
			sem_post(&tracer->done);
		if (order == ORDER_STOP)
			return NULL;
		sleep_until(tracer, next_ns);
	}
}

static void command(struct tracer *tracer, enum order order, struct monitor *subject)
{
	pthread_mutex_lock(&tracer->callers);
	tracer->subject = subject;
	tracer->order = order;
	eventfd_write(tracer->doorbell, 1);
	while (sem_wait(&tracer->done) < 0 && errno == EINTR)
		;
	pthread_mutex_unlock(&tracer->callers);
}

static void release(struct tracer *tracer)
{
	if (tracer->doorbell >= 0)
		close(tracer->doorbell);
	sem_destroy(&tracer->done);
	pthread_mutex_destroy(&tracer->callers);
	free(tracer);
}

int tracer_raise_priority(void)
{
	int nice = getpriority(PRIO_PROCESS, 0);

	setpriority(PRIO_PROCESS, 0, nice - PRIORITY_GAIN);
	return nice;
}

struct tracer *tracer_start(int caller_nice, struct error *err)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer) {
		(void)fail_no_memory(err);
		return NULL;
	}
	pthread_mutex_init(&tracer->callers, NULL);
	sem_init(&tracer->done, 0, 0);
	tracer->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (tracer->doorbell < 0 ||
	    (errno = pthread_create(&tracer->thread, NULL, trace, tracer))) {
		error_format(err, "cannot start the tracer thread: %m");
		release(tracer);
		return NULL;
	}
	setpriority(PRIO_PROCESS, 0, caller_nice);
	return tracer;
}

void tracer_stop(struct tracer *tracer)
{
	if (!tracer)
		return;
	command(tracer, ORDER_STOP, NULL);
	pthread_join(tracer->thread, NULL);
	release(tracer);
}

void tracer_add(struct tracer *tracer, struct monitor *monitor)
{
	command(tracer, ORDER_ADD, monitor);
}

void tracer_remove(struct tracer *tracer, struct monitor *monitor)
{
	command(tracer, ORDER_REMOVE, monitor);
}

void tracer_refresh(struct tracer *tracer)
{
	command(tracer, ORDER_REFRESH, NULL);
}
