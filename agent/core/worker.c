#include "agent/core/worker.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)
#define STOP_PATIENCE_NS (10 * NS_PER_S)
#define STOP_ROUNDS 6

static int64_t scale_of(const struct worker *worker)
{
	return worker->time_scale ? worker->time_scale : 1;
}

int64_t worker_now_ns(const struct worker *worker)
{
	return clock_now_ns() * scale_of(worker);
}

/*
 * From Linux 6.6, a running thread finishes its slice before a waking one gets the CPU, whatever
 * their nice values. That would add milliseconds to an application's reads. From 6.12 a thread can
 * ask for a short slice, and older kernels ignore the request.
 */
static void lower_priority(int nice)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = {sizeof(attributes), SCHED_OTHER, .nice = nice,
			.runtime_ns = SHORTEST_SLICE_NS};

	if (syscall(SYS_sched_setattr, 0, &attributes, 0) < 0)
		setpriority(PRIO_PROCESS, 0, nice);
}

static void *work(void *context)
{
	struct worker *worker = context;

	pthread_setname_np(pthread_self(), worker->name);
	if (worker->nice)
		lower_priority(worker->nice);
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

/* On a busy host a thread of low priority is slow to finish, but unlike a stuck one it still runs.
 */
static bool join_unless_stuck(pthread_t thread)
{
	clockid_t cpu_clock;
	bool has_clock = pthread_getcpuclockid(thread, &cpu_clock) == 0;

	for (int round = 0; round < STOP_ROUNDS; round++) {
		struct timespec deadline =
			clock_timespec(clock_ns(CLOCK_REALTIME) + STOP_PATIENCE_NS);
		struct timespec before = {0}, after = {0};

		if (has_clock)
			clock_gettime(cpu_clock, &before);
		if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
			return true;
		if (!has_clock || (clock_gettime(cpu_clock, &after) == 0 &&
				   memcmp(&before, &after, sizeof(after)) == 0))
			break;
	}
	return false;
}

bool worker_stop(struct worker *worker)
{
	if (!worker->started)
		return true;
	worker->stopping = true;
	worker_wake(worker);
	if (!join_unless_stuck(worker->thread))
		return false;
	close(worker->wake_fd);
	worker->started = false;
	return true;
}
