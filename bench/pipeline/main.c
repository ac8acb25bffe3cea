/*
 * The agent's hot path with the kernel taken away: a real monitor, with a net, drains a ring that
 * this program fills. Prints the I/Os a second of each of several rounds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/trace/tracing.h"
#include "base/clock.h"
#include "base/log.h"
#include "model/latency/train/train.h"

#define RING_BYTES (4 << 20)
#define RING_SLOTS (RING_BYTES / sizeof(struct ring_slot))
#define DEPTH 128
#define THREADS 16
#define GAP_NS 1000	/* a million IOPS */
#define IOS_A_LOOK 2000 /* about what a look finds at that rate */
#define LOOKS_A_ROUND 2000
#define ROUNDS 9

static int ring_fd;

/* These stand in for agent/core/helper_client.c, which is then not linked. */

int helper_open_ring(const struct helper *helper, uint32_t *ring, struct error *err)
{
	*ring = 0;
	return dup(ring_fd);
}

int helper_open_doorbell(const struct helper *helper, uint32_t ring, struct error *err)
{
	return dup(ring_fd);
}

int helper_close_ring(const struct helper *helper, uint32_t ring, uint32_t *large,
		      struct error *err)
{
	*large = 0;
	return 0;
}

int helper_route(const struct helper *helper, uint32_t ring, const struct disk_paths *paths,
		 struct error *err)
{
	return 0;
}

int helper_audit(const struct helper *helper, uint32_t ring, const uint64_t *requests, size_t count,
		 struct error *err)
{
	return 0;
}

struct drive {
	struct ring_state *state;
	struct ring_slot *slots;
	uint64_t now_ns, issued;
	struct random random;
	struct event in_flight[DEPTH];
};

static void emit(struct drive *drive, struct event event)
{
	uint64_t position = ring_position(drive->state->head);
	union ring_event out = {event};

	drive->state->head += RING_STEP;
	out.event.time_ns = drive->now_ns += GAP_NS / 2;
	for (int word = 0; word < RING_WORDS; word++)
		drive->slots[position % RING_SLOTS].words[word] =
			out.words[word] | ring_lap_mark(position, RING_SLOTS, word);
}

/* Any one of those in flight ends, so they end far out of order, and its request is used again. */
static void one_more_io(struct drive *drive)
{
	size_t slot = drive->issued < DEPTH ? drive->issued : random_below(&drive->random, DEPTH);
	struct event *event = &drive->in_flight[slot];
	uint64_t lot = random_next(&drive->random);

	event->kind = EVENT_COMPLETE;
	if (drive->issued++ >= DEPTH)
		emit(drive, *event);
	*event = (struct event){.request = 0x10000 + 384 * slot,
				.bytes = 4096U << (lot >> 8 & 3),
				.op = lot % 4 == 0};
	event->tid = (1000 + (lot >> 16) % THREADS) & EVENT_MAX_TID;
	emit(drive, *event);
}

static int64_t run_looks(struct drive *drive, struct monitor *monitor, size_t looks,
			 struct io *rows)
{
	int64_t spent_ns = 0;

	for (size_t look = 1; look <= looks; look++) {
		for (size_t i = 0; i < IOS_A_LOOK; i++)
			one_more_io(drive);
		int64_t start_ns = clock_now_ns();
		monitor_step(monitor);
		if (look % (NS_PER_S / GAP_NS / IOS_A_LOOK) == 0)
			monitor_take_rows(monitor, rows, TRACING_OUTBOX_IOS);
		spent_ns += clock_now_ns() - start_ns;
	}
	return spent_ns;
}

static int give_net(struct drive *drive, struct monitor *monitor, struct io *rows,
		    struct error *err)
{
	struct threshold threshold;

	run_looks(drive, monitor, TRACING_OUTBOX_IOS / IOS_A_LOOK, rows);
	struct trace trace = {rows, monitor_take_rows(monitor, rows, TRACING_OUTBOX_IOS)};
	if (threshold_fit(&threshold, (struct threshold_method){THRESHOLD_PERCENTILE, 50}, trace,
			  err) < 0)
		return -1;
	struct latency_model *model =
		latency_model_new((struct latency_task)LATENCY_TASK_DEFAULTS, &threshold);
	int result = model ? latency_train(model, trace, &(struct train_options){2000}, err)
			   : fail_no_memory(err);
	if (result == 0)
		result = monitor_offer(monitor, model, err);
	latency_model_free(model);
	return result;
}

static int run(struct error *err)
{
	static struct ring_state state;
	static struct io rows[TRACING_OUTBOX_IOS];
	const struct helper helper = {.ring_bytes = RING_BYTES, .ring_states = &state};

	ring_fd = memfd_create("ring", 0);
	void *ring =
		ftruncate(ring_fd, RING_BYTES) < 0
			? MAP_FAILED
			: mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
	if (ring == MAP_FAILED)
		return fail(err, "cannot make a ring: %m");
	struct drive drive = {&state, ring, (uint64_t)(clock_now_ns() + 60 * NS_PER_S)};
	struct monitor *monitor =
		monitor_new(&helper, NULL, &(struct disk_paths){{0}},
			    (struct monitor_limits){TRACING_BACKLOG_IOS, TRACING_OUTBOX_IOS}, err);
	int result = monitor ? give_net(&drive, monitor, rows, err) : -1;
	for (size_t round = 0; result == 0 && round < ROUNDS; round++)
		printf("%.0f\n", (double)NS_PER_S * IOS_A_LOOK * LOOKS_A_ROUND /
					 (double)run_looks(&drive, monitor, LOOKS_A_ROUND, rows));
	if (result == 0) {
		struct monitor_status status = monitor_status(monitor);

		if (status.completed != drive.issued - DEPTH || status.verdict == VERDICT_UNKNOWN ||
		    !status.kernels)
			result = fail(err, "the monitor did not follow every I/O with its net");
	}
	monitor_free(monitor);
	return result;
}

int main(void)
{
	struct error err;

	if (run(&err) == 0)
		return EXIT_SUCCESS;
	log_line("%s", err.text);
	return EXIT_FAILURE;
}
