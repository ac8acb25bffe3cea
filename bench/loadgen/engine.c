#include "bench/loadgen/engine.h"

#include <errno.h>
#include <liburing.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"

/* With this many in flight, further reads wait. They are still timed from when they were due. */
#define MAX_READS 1024
#define MAX_TENANT_IOS 512 /* further ones are dropped */
#define RING_ENTRIES 4096
#define TIMING_READS 41
#define NEVER INT64_MAX

struct io {
	TAILQ_ENTRY(io) link;
	struct read *read; /* NULL for a tenant's */
	char *buffer;
	size_t replica, bytes;
	int64_t issue_ns;
	bool write;
};

TAILQ_HEAD(io_list, io);

struct read {
	LIST_ENTRY(read) link;
	int64_t due_ns, hedge_ns;
	size_t reader, bytes, first, copies;
	double place; /* from 0 to 1 along either replica */
	bool answered;
	struct io ios[REPLICAS];
};

/* Each has its own random numbers, so that none depends on how the others interleave with it. */
struct arrivals {
	struct random random;
	uint64_t a_second;
	int64_t next_ns;
};

struct engine {
	struct load load;
	struct io_uring ring;
	char *buffers; /* one that all writes share, then one for each I/O */
	size_t largest_bytes, room;
	struct read reads[MAX_READS];
	LIST_HEAD(, read) busy, idle;
	struct io tenant_ios[MAX_TENANT_IOS];
	struct io_list idle_tenant_ios, in_flight[REPLICAS]; /* the oldest first */
	struct host_disk host[REPLICAS];

	struct router *router;
	struct arrivals arrivals, tenants[REPLICAS][2]; /* their reads, then their writes */
	size_t sent;
	struct outcome outcome;
	int64_t measure_from_ns, end_ns;
};

static void hand_out_buffers(struct engine *engine)
{
	char *next = engine->buffers;
	struct random random = {1};

	/* Random, since a drive may compress. */
	while (next < engine->buffers + ENGINE_WRITE_BYTES)
		*next++ = (char)random_next(&random);
	TAILQ_INIT(&engine->idle_tenant_ios);
	for (size_t i = 0; i < MAX_TENANT_IOS; i++, next += ENGINE_BLOCK_BYTES) {
		engine->tenant_ios[i].buffer = next;
		TAILQ_INSERT_HEAD(&engine->idle_tenant_ios, &engine->tenant_ios[i], link);
	}
	for (struct read *read = engine->reads; read < engine->reads + MAX_READS; read++) {
		for (size_t i = 0; i < REPLICAS; i++, next += engine->largest_bytes)
			read->ios[i] = (struct io){.read = read, .buffer = next, .replica = i};
		LIST_INSERT_HEAD(&engine->idle, read, link);
	}
}

struct engine *engine_new(const struct load *load, int64_t longest_run_ns, struct error *err)
{
	struct engine *engine = calloc(1, sizeof(*engine));

	if (!engine || (errno = -io_uring_queue_init(RING_ENTRIES, &engine->ring, 0))) {
		error_format(err, "cannot set up io_uring: %m");
		free(engine);
		return NULL;
	}
	engine->load = *load;
	for (size_t i = 0; i < load->size_count; i++)
		if (load->sizes[i] > engine->largest_bytes)
			engine->largest_bytes = load->sizes[i];
	engine->room =
		(size_t)(2 * (double)load->reads_a_second * (double)longest_run_ns / NS_PER_S) +
		100;
	engine->buffers =
		aligned_alloc(ENGINE_BLOCK_BYTES,
			      ENGINE_WRITE_BYTES + (size_t)MAX_TENANT_IOS * ENGINE_BLOCK_BYTES +
				      engine->largest_bytes * MAX_READS * REPLICAS);
	engine->outcome.latencies_ns = calloc(engine->room, sizeof(int64_t));
	engine->outcome.verdict_ages_ns = calloc(engine->room, sizeof(int64_t));
	if (!engine->buffers || !engine->outcome.latencies_ns || !engine->outcome.verdict_ages_ns) {
		(void)fail_no_memory(err);
		engine_free(engine);
		return NULL;
	}
	hand_out_buffers(engine);
	for (size_t i = 0; i < REPLICAS; i++) {
		TAILQ_INIT(&engine->in_flight[i]);
		engine->host[i].channels = load->channels[i];
	}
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

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

double percentile_ns(int64_t *ns, size_t count, double percent)
{
	if (!count)
		return NAN;
	qsort(ns, count, sizeof(*ns), by_value);
	return (double)ns[(size_t)((double)count * percent / 100)];
}

static uint64_t offset_at(const struct target *target, double place, size_t bytes)
{
	uint64_t places = target->bytes / bytes;

	return (uint64_t)(place * (double)places) * bytes;
}

/* NaN if a read fails. */
static double median_read_ns(struct engine *engine, const struct target *target, size_t bytes)
{
	int64_t times_ns[TIMING_READS];
	struct random random = {bytes};

	for (size_t i = 0; i < TIMING_READS; i++) {
		off_t offset = (off_t)offset_at(target, random_unit(&random), bytes);
		int64_t start_ns = clock_now_ns();

		if (pread(target->fd, engine->reads[0].ios[0].buffer, bytes, offset) < 0)
			return NAN;
		times_ns[i] = clock_now_ns() - start_ns;
	}
	return percentile_ns(times_ns, TIMING_READS, 50);
}

int engine_time_disks(struct engine *engine, struct error *err)
{
	size_t more_bytes = engine->largest_bytes - ENGINE_BLOCK_BYTES;

	for (size_t i = 0; i < REPLICAS; i++) {
		const struct target *target = &engine->load.read[i];
		struct host_disk *disk = &engine->host[i];
		double small_ns = median_read_ns(engine, target, ENGINE_BLOCK_BYTES);
		double large_ns = more_bytes ? median_read_ns(engine, target, engine->largest_bytes)
					     : small_ns;

		if (isnan(small_ns + large_ns))
			return fail(err, "a read failed: %m");
		disk->usual_ns_a_byte =
			large_ns > small_ns ? (large_ns - small_ns) / (double)more_bytes : 0;
		disk->usual_ns = small_ns - disk->usual_ns_a_byte * ENGINE_BLOCK_BYTES;
	}
	return 0;
}

static void schedule_next(const struct engine *engine, struct arrivals *arrivals)
{
	if (arrivals->a_second)
		arrivals->next_ns += (int64_t)(-log(1 - random_unit(&arrivals->random)) * NS_PER_S /
					       (double)arrivals->a_second);
	if (!arrivals->a_second || arrivals->next_ns >= engine->end_ns)
		arrivals->next_ns = NEVER;
}

static void note_oldest(struct engine *engine, size_t replica)
{
	const struct io *oldest = TAILQ_FIRST(&engine->in_flight[replica]);

	if (oldest) {
		engine->host[replica].oldest_issue_ns = oldest->issue_ns;
		engine->host[replica].oldest_bytes = oldest->bytes;
	}
}

static void send_io(struct engine *engine, struct io *io, double place, int64_t now_ns)
{
	const struct target *target =
		&(io->write ? engine->load.write : engine->load.read)[io->replica];
	struct io_uring_sqe *entry = io_uring_get_sqe(&engine->ring);
	uint64_t offset = offset_at(target, place, io->bytes);

	if (io->write)
		io_uring_prep_write(entry, target->fd, engine->buffers, (unsigned)io->bytes,
				    offset);
	else
		io_uring_prep_read(entry, target->fd, io->buffer, (unsigned)io->bytes, offset);
	io_uring_sqe_set_data(entry, io);
	io->issue_ns = now_ns;
	TAILQ_INSERT_TAIL(&engine->in_flight[io->replica], io, link);
	engine->host[io->replica].ios++;
	engine->host[io->replica].bytes += io->bytes;
	note_oldest(engine, io->replica);
}

static void send_copy(struct engine *engine, struct read *read, size_t replica, int64_t now_ns)
{
	read->ios[replica].bytes = read->bytes;
	read->copies++;
	send_io(engine, &read->ios[replica], read->place, now_ns);
	router_sent(engine->router, read->reader, replica);
}

static void send_read(struct engine *engine, int64_t now_ns)
{
	struct read *read = LIST_FIRST(&engine->idle);
	const struct load *load = &engine->load;
	struct random *random = &engine->arrivals.random;
	struct router *router = engine->router;
	struct outcome *outcome = &engine->outcome;
	struct request request = {
		.turn = engine->sent++ % REPLICAS, .now_ns = now_ns, .host = engine->host};
	struct blkcast_verdict verdict;

	LIST_REMOVE(read, link);
	LIST_INSERT_HEAD(&engine->busy, read, link);
	request.preferred = load->prefer_in_turn ? request.turn : 0;
	read->reader = request.reader = random_below(random, load->readers);
	read->bytes = request.bytes = load->sizes[random_below(random, load->size_count)];
	read->place = random_unit(random);
	read->due_ns = engine->arrivals.next_ns;
	read->answered = false;
	read->first = router->policy->choose(router, &request);
	int64_t delay_ns = router_hedge_delay_ns(router, read->first);
	read->hedge_ns = delay_ns < 0 ? NEVER : now_ns + delay_ns;
	send_copy(engine, read, read->first, now_ns);
	if (read->due_ns < engine->measure_from_ns)
		return;
	outcome->off_primary += read->first != 0;
	outcome->moved += read->first != request.preferred;
	blkcast_read(router->client, router->disks[read->first], &verdict);
	if (verdict.age_ns >= 0 && outcome->ages < engine->room)
		outcome->verdict_ages_ns[outcome->ages++] = verdict.age_ns;
}

/* This and the next two return when they next have something to send. */
static int64_t send_reads(struct engine *engine, int64_t now_ns)
{
	for (; !LIST_EMPTY(&engine->idle); schedule_next(engine, &engine->arrivals)) {
		if (engine->arrivals.next_ns > now_ns)
			return engine->arrivals.next_ns;
		send_read(engine, now_ns);
	}
	return NEVER;
}

static int64_t send_tenant_ios(struct engine *engine, size_t replica, bool write, int64_t now_ns)
{
	struct arrivals *arrivals = &engine->tenants[replica][write];

	for (; arrivals->next_ns <= now_ns; schedule_next(engine, arrivals)) {
		struct io *io = TAILQ_FIRST(&engine->idle_tenant_ios);
		double place = random_unit(&arrivals->random);

		if (!io)
			continue;
		TAILQ_REMOVE(&engine->idle_tenant_ios, io, link);
		io->replica = replica;
		io->write = write;
		io->bytes = write ? ENGINE_WRITE_BYTES : ENGINE_BLOCK_BYTES;
		send_io(engine, io, place, now_ns);
	}
	return arrivals->next_ns;
}

static int64_t send_hedges(struct engine *engine, int64_t now_ns)
{
	int64_t next_ns = NEVER;

	for (struct read *read = LIST_FIRST(&engine->busy); read; read = LIST_NEXT(read, link)) {
		if (read->hedge_ns > now_ns) {
			next_ns = min_i64(read->hedge_ns, next_ns);
			continue;
		}
		size_t second = router_hedge(engine->router, read->first);
		read->hedge_ns = NEVER;
		if (second != read->first) {
			send_copy(engine, read, second, now_ns);
			engine->outcome.extra_reads += read->due_ns >= engine->measure_from_ns;
		}
	}
	return next_ns;
}

static void finish_io(struct engine *engine, struct io *io, int64_t now_ns)
{
	struct read *read = io->read;
	struct outcome *outcome = &engine->outcome;

	TAILQ_REMOVE(&engine->in_flight[io->replica], io, link);
	engine->host[io->replica].ios--;
	engine->host[io->replica].bytes -= io->bytes;
	note_oldest(engine, io->replica);
	if (!read) {
		TAILQ_INSERT_HEAD(&engine->idle_tenant_ios, io, link);
		return;
	}
	router_completed(engine->router, read->reader, io->replica, io->issue_ns, now_ns);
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
		struct io *io = io_uring_cqe_get_data(done);

		if (done->res != (int)io->bytes)
			return fail(err, "a %s failed: %s", io->write ? "write" : "read",
				    done->res < 0 ? strerror(-done->res) : "it was cut short");
		finish_io(engine, io, now_ns);
	}
	return 0;
}

static struct arrivals start_arrivals(const struct engine *engine, struct random *seeds,
				      uint64_t a_second, int64_t now_ns)
{
	struct arrivals arrivals = {{random_next(seeds)}, a_second, now_ns};

	schedule_next(engine, &arrivals);
	return arrivals;
}

int engine_run(struct engine *engine, struct router *router, struct run run,
	       struct outcome *outcome, struct error *err)
{
	const struct load *load = &engine->load;
	struct random seeds = {run.seed};
	int64_t now_ns = clock_now_ns();

	router_resume(router, now_ns);
	engine->router = router;
	engine->sent = 0;
	engine->measure_from_ns = now_ns + run.lead_in_ns;
	engine->end_ns = engine->measure_from_ns + run.measured_ns;
	engine->outcome =
		(struct outcome){engine->outcome.latencies_ns, engine->outcome.verdict_ages_ns};
	engine->arrivals = start_arrivals(engine, &seeds, load->reads_a_second, now_ns);
	for (size_t i = 0; i < REPLICAS; i++) {
		engine->tenants[i][false] =
			start_arrivals(engine, &seeds, load->tenant_reads_a_second, now_ns);
		engine->tenants[i][true] = start_arrivals(
			engine, &seeds, load->write[i].fd < 0 ? 0 : load->writes_a_second, now_ns);
	}
	for (;; now_ns = clock_now_ns()) {
		int64_t next_ns = send_reads(engine, now_ns);

		next_ns = min_i64(next_ns, send_hedges(engine, now_ns));
		for (size_t i = 0; i < REPLICAS; i++) {
			next_ns = min_i64(next_ns, send_tenant_ios(engine, i, false, now_ns));
			next_ns = min_i64(next_ns, send_tenant_ios(engine, i, true, now_ns));
		}
		if (next_ns == NEVER && engine->host[0].ios + engine->host[1].ios == 0)
			break;
		if (submit_and_reap(engine, next_ns, err) < 0)
			return -1;
	}
	*outcome = engine->outcome;
	return 0;
}
