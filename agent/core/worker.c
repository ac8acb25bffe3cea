#include "agent/core/worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

#define STOP_PATIENCE_NS (10 * NS_PER_S)

static int64_t scale_of(const struct worker *worker)
{
	return worker->time_scale ? worker->time_scale : 1;
}

int64_t worker_now_ns(const struct worker *worker)
{
	return clock_now_ns() * scale_of(worker);
}

static void *work(void *context)
{
	struct worker *worker = context;

	pthread_setname_np(pthread_self(), worker->name);
	if (worker->nice)
		setpriority(PRIO_PROCESS, 0, worker->nice);
	while (!worker->stopping) {
		struct timespec rest =
			clock_timespec(worker->run(worker->context) / scale_of(worker));
		struct pollfd watch[] = {{worker->wake_fd, POLLIN, 0},
					 {worker->trigger_fd, POLLIN, 0}};
		eventfd_t rings;

		if (ppoll(watch, COUNT_OF(watch), &rest, NULL) > 0 && watch[0].revents)
			eventfd_read(worker->wake_fd, &rings);
	}
	if (worker->finish)
		worker->finish(worker->context);
	return NULL;
}

int worker_start(struct worker *worker, struct error *err)
{
	worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->wake_fd < 0)
		return fail(err, "cannot start the thread %s: %m", worker->name);
	errno = pthread_create(&worker->thread, NULL, work, worker);
	if (errno) {
		error_format(err, "cannot start the thread %s: %m", worker->name);
		close(worker->wake_fd);
		return -1;
	}
	worker->started = true;
	return 0;
}

void worker_wake(struct worker *worker)
{
	if (worker->started)
		eventfd_write(worker->wake_fd, 1);
}

bool worker_stop(struct worker *worker)
{
	struct timespec deadline = clock_timespec(clock_ns(CLOCK_REALTIME) + STOP_PATIENCE_NS);

	if (!worker->started)
		return true;
	worker->stopping = true;
	worker_wake(worker);
	if (pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0)
		return false;
	close(worker->wake_fd);
	worker->started = false;
	return true;
}
