#include "bench/loadgen/engine.h"

#include <errno.h>
#include <liburing.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/random.h"

/* With this many in flight, further reads wait. They are still timed from when they were due. */
#define MAX_READS 1024
#define MAX_WRITES 256
#define RING_ENTRIES 4096
#define WRITE_TAG UINT64_MAX
#define NEVER INT64_MAX

struct read {
	LIST_ENTRY(read) link;
	int64_t due_ns, hedge_ns;
	size_t first, copies;
	bool answered;
};

struct engine {
	struct load load;
	struct io_uring ring;
	struct random random;
	char *buffers; /* two for each read, then one that all writes share */
	struct read reads[MAX_READS];
	LIST_HEAD(, read) busy, idle;
	size_t writes, room;

	struct router *router;
	struct outcome outcome;
	int64_t measure_from_ns;
};

#define READ_BUFFER_BYTES ((size_t)MAX_READS * REPLICAS * ENGINE_READ_BYTES)

struct engine *engine_new(const struct load *load, int64_t longest_run_ns, struct error *err)
{
	struct engine *engine = calloc(1, sizeof(*engine));

	if (!engine || (errno = -io_uring_queue_init(RING_ENTRIES, &engine->ring, 0))) {
		error_format(err, "cannot set up io_uring: %m");
		free(engine);
		return NULL;
	}
	engine->load = *load;
	engine->random.state = load->seed;
	engine->room =
		(size_t)(2 * (double)load->reads_a_second * (double)longest_run_ns / NS_PER_S) +
		100;
	engine->buffers = aligned_alloc(4096, READ_BUFFER_BYTES + ENGINE_WRITE_BYTES);
	engine->outcome.latencies_ns = calloc(engine->room, sizeof(int64_t));
	engine->outcome.verdict_ages_ns = calloc(engine->room, sizeof(int64_t));
	if (!engine->buffers || !engine->outcome.latencies_ns || !engine->outcome.verdict_ages_ns) {
		(void)fail_no_memory(err);
		engine_free(engine);
		return NULL;
	}
	/* Random, since a drive may compress. */
	for (size_t i = 0; i < READ_BUFFER_BYTES + ENGINE_WRITE_BYTES; i++)
		engine->buffers[i] = (char)random_next(&engine->random);
	for (size_t i = 0; i < MAX_READS; i++)
		LIST_INSERT_HEAD(&engine->idle, &engine->reads[i], link);
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	io_uring_queue_exit(&engine->ring);
	free(engine->buffers);
	free(engine->outcome.latencies_ns);
	free(engine->outcome.verdict_ages_ns);
	free(engine);
}

static int64_t next_arrival(struct engine *engine, int64_t after_ns, uint64_t a_second)
{
	return after_ns +
	       (int64_t)(-log(1 - random_unit(&engine->random)) * NS_PER_S / (double)a_second);
}

static uint64_t random_offset(struct engine *engine, const struct target *target, size_t bytes)
{
	return random_below(&engine->random, target->bytes / bytes) * bytes;
}

static void send_copy(struct engine *engine, struct read *read, size_t replica)
{
	const struct target *target = &engine->load.read[replica];
	struct io_uring_sqe *entry = io_uring_get_sqe(&engine->ring);
	size_t tag = (size_t)(read - engine->reads) * REPLICAS + replica;

	io_uring_prep_read(entry, target->fd, engine->buffers + tag * ENGINE_READ_BYTES,
			   ENGINE_READ_BYTES, random_offset(engine, target, ENGINE_READ_BYTES));
	io_uring_sqe_set_data64(entry, tag);
	engine->router->outstanding[replica]++;
	read->copies++;
}

static void send_read(struct engine *engine, int64_t due_ns, int64_t now_ns)
{
	struct read *read = LIST_FIRST(&engine->idle);
	struct router *router = engine->router;
	struct outcome *outcome = &engine->outcome;
	struct blkcast_verdict verdict;

	LIST_REMOVE(read, link);
	*read = (struct read){.due_ns = due_ns, .first = router_choose(router)};
	LIST_INSERT_HEAD(&engine->busy, read, link);
	int64_t delay_ns = router_hedge_delay_ns(router, read->first);
	read->hedge_ns = delay_ns < 0 ? NEVER : now_ns + delay_ns;
	send_copy(engine, read, read->first);
	if (due_ns < engine->measure_from_ns)
		return;
	outcome->off_primary += read->first != 0;
	if (blkcast_read(router->client, router->disks[read->first], &verdict) != BLKCAST_UNKNOWN &&
	    outcome->ages < engine->room)
		outcome->verdict_ages_ns[outcome->ages++] = verdict.age_ns;
}

static void send_write(struct engine *engine, const struct target *target)
{
	if (engine->writes == MAX_WRITES)
		return;
	struct io_uring_sqe *entry = io_uring_get_sqe(&engine->ring);
	io_uring_prep_write(entry, target->fd, engine->buffers + READ_BUFFER_BYTES,
			    ENGINE_WRITE_BYTES, random_offset(engine, target, ENGINE_WRITE_BYTES));
	io_uring_sqe_set_data64(entry, WRITE_TAG);
	engine->writes++;
}

/* Returns when the next is due. */
static int64_t send_hedges(struct engine *engine, int64_t now_ns)
{
	int64_t next_ns = NEVER;

	for (struct read *read = LIST_FIRST(&engine->busy); read; read = LIST_NEXT(read, link)) {
		if (read->hedge_ns > now_ns) {
			next_ns = read->hedge_ns < next_ns ? read->hedge_ns : next_ns;
			continue;
		}
		size_t second = router_hedge(engine->router, read->first);
		read->hedge_ns = NEVER;
		if (second != read->first) {
			send_copy(engine, read, second);
			engine->outcome.extra_reads += read->due_ns >= engine->measure_from_ns;
		}
	}
	return next_ns;
}

static void finish_copy(struct engine *engine, uint64_t tag, int64_t now_ns)
{
	struct read *read = &engine->reads[tag / REPLICAS];
	struct outcome *outcome = &engine->outcome;

	engine->router->outstanding[tag % REPLICAS]--;
	if (!read->answered && read->due_ns >= engine->measure_from_ns &&
	    outcome->reads < engine->room)
		outcome->latencies_ns[outcome->reads++] = now_ns - read->due_ns;
	read->answered = true;
	read->hedge_ns = NEVER;
	if (--read->copies == 0) {
		LIST_REMOVE(read, link);
		LIST_INSERT_HEAD(&engine->idle, read, link);
	}
}

static int submit_and_reap(struct engine *engine, int64_t until_ns, struct error *err)
{
	struct timespec wait =
		clock_timespec(until_ns == NEVER ? NS_PER_S : until_ns - clock_now_ns());
	struct io_uring_cqe *done;
	int result = io_uring_submit_and_wait_timeout(
		&engine->ring, &done, 1, &(struct __kernel_timespec){wait.tv_sec, wait.tv_nsec},
		NULL);

	if (result < 0 && result != -ETIME && result != -EINTR)
		return fail(err, "io_uring: %s", strerror(-result));
	for (int64_t now_ns = clock_now_ns(); io_uring_peek_cqe(&engine->ring, &done) == 0;
	     io_uring_cqe_seen(&engine->ring, done)) {
		bool write = done->user_data == WRITE_TAG;

		if (done->res != (write ? ENGINE_WRITE_BYTES : ENGINE_READ_BYTES))
			return fail(err, "a %s failed: %s", write ? "write" : "read",
				    done->res < 0 ? strerror(-done->res) : "it was cut short");
		if (write)
			engine->writes--;
		else
			finish_copy(engine, done->user_data, now_ns);
	}
	return 0;
}

int engine_run(struct engine *engine, struct router *router, int64_t warm_up_ns, int64_t run_ns,
	       struct outcome *outcome, struct error *err)
{
	const struct load *load = &engine->load;
	int64_t now_ns = clock_now_ns(), end_ns = now_ns + warm_up_ns + run_ns, read_ns = now_ns,
		write_ns[REPLICAS];

	engine->router = router;
	engine->measure_from_ns = now_ns + warm_up_ns;
	engine->outcome =
		(struct outcome){engine->outcome.latencies_ns, engine->outcome.verdict_ages_ns};
	for (size_t i = 0; i < REPLICAS; i++)
		write_ns[i] = load->write[i].fd >= 0 && load->writes_a_second
				      ? next_arrival(engine, now_ns, load->writes_a_second)
				      : NEVER;
	for (; read_ns < end_ns || !LIST_EMPTY(&engine->busy) || engine->writes;
	     now_ns = clock_now_ns()) {
		for (; read_ns <= now_ns && read_ns < end_ns && !LIST_EMPTY(&engine->idle);
		     read_ns = next_arrival(engine, read_ns, load->reads_a_second))
			send_read(engine, read_ns, now_ns);
		int64_t next_ns = send_hedges(engine, now_ns);
		if (read_ns < end_ns && read_ns < next_ns && !LIST_EMPTY(&engine->idle))
			next_ns = read_ns;
		for (size_t i = 0; i < REPLICAS && now_ns < end_ns; i++) {
			for (; write_ns[i] <= now_ns;
			     write_ns[i] = next_arrival(engine, write_ns[i], load->writes_a_second))
				send_write(engine, &load->write[i]);
			next_ns = write_ns[i] < next_ns ? write_ns[i] : next_ns;
		}
		if (submit_and_reap(engine, next_ns, err) < 0)
			return -1;
	}
	*outcome = engine->outcome;
	return 0;
}
