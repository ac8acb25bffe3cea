#include "bench/stalls/actor.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"

#define PAGE 4096

struct player {
	struct record *record;
	size_t number;
	const struct actor *actor;
	struct random random;
	int file;
	void *buffer;
	struct io_uring ring; /* only for reads and writes; flushes and discards are waited for */
	unsigned in_flight, owed;
	int64_t next_ns; /* when the next burst falls due */
};

static int64_t time_ns(const struct player *player)
{
	return clock_now_ns() - player->record->began_ns;
}

static void count(struct player *player, int64_t sent_ns, uint64_t bytes, bool failed)
{
	int64_t waited_ns = time_ns(player) - sent_ns;

	record_add(player->record, player->number, sent_ns,
		   (struct seen){1, failed, bytes, waited_ns, waited_ns});
}

static double rate_at(const struct player *player, int64_t now_ns)
{
	const struct plan *plan = &player->record->plan;
	const struct actor *actor = player->actor;

	for (size_t i = 0; actor->role == ROLE_STEADY && i < plan->incident_count; i++) {
		const struct incident *incident = &plan->incidents[i];

		if (incident->kind == KIND_CAP && incident->disk == actor->disk &&
		    now_ns >= incident->span.start_ns && now_ns < incident->span.end_ns)
			return actor->rate * incident->rise;
	}
	return actor->rate;
}

/* Works out what it owes by now, and when that will next change. */
static void fall_due(struct player *player, int64_t now_ns)
{
	const struct actor *actor = player->actor;
	unsigned most = actor->burst + (actor->catches_up ? (unsigned)actor->rate : 0);

	if (actor->rests_ns) {
		int64_t period_ns = actor->works_ns + actor->rests_ns;
		int64_t phase_ns = (now_ns - actor->life.start_ns) % period_ns;

		if (phase_ns >= actor->works_ns) {
			player->owed = 0;
			player->next_ns = now_ns + period_ns - phase_ns;
			return;
		}
	}
	if (actor->rate == 0) {
		player->owed = actor->depth;
		player->next_ns = actor->life.end_ns;
		return;
	}
	while (player->next_ns <= now_ns) {
		double gap = actor->at_random ? -log(1 - random_unit(&player->random)) : 1;

		player->owed += actor->burst;
		player->next_ns += (int64_t)(gap * 1e9 / rate_at(player, player->next_ns));
	}
	player->owed = player->owed < most ? player->owed : most;
}

static void send_one(struct player *player)
{
	const struct actor *actor = player->actor;
	uint64_t offset = PAGE * random_below(&player->random, PLAN_DATA_BYTES / PAGE - 256);
	int64_t sent_ns = time_ns(player);

	if (actor->op == IO_DISCARD) {
		uint64_t range[2] = {PLAN_DATA_BYTES, actor->bytes};

		count(player, sent_ns, 0, ioctl(player->file, BLKDISCARD, range) < 0);
	} else if (actor->op == IO_FLUSH) {
		count(player, sent_ns, actor->bytes,
		      pwrite(player->file, player->buffer, actor->bytes, (off_t)offset) < 0);
		sent_ns = time_ns(player);
		count(player, sent_ns, 0, fdatasync(player->file) < 0);
	} else {
		struct io_uring_sqe *request = io_uring_get_sqe(&player->ring);

		io_uring_prep_rw(actor->op == IO_READ ? IORING_OP_READ : IORING_OP_WRITE, request,
				 player->file, player->buffer, (unsigned)actor->bytes, offset);
		io_uring_sqe_set_data64(request, (uint64_t)sent_ns);
		player->in_flight++;
	}
}

static int wait_for_answers(struct player *player, int64_t timeout_ns, struct error *err)
{
	struct timespec time = clock_timespec(timeout_ns);
	struct __kernel_timespec timeout = {time.tv_sec, time.tv_nsec};
	struct io_uring_cqe *answer;
	int result = io_uring_submit_and_wait_timeout(&player->ring, &answer, 1, &timeout, NULL);

	if (result < 0 && result != -ETIME && result != -EINTR)
		return fail(err, "io_uring: %s", strerror(-result));
	for (; io_uring_peek_cqe(&player->ring, &answer) == 0; player->in_flight--) {
		count(player, (int64_t)answer->user_data, player->actor->bytes, answer->res < 0);
		io_uring_cqe_seen(&player->ring, answer);
	}
	return 0;
}

static int play(struct player *player, struct error *err)
{
	const struct actor *actor = player->actor;
	int64_t now_ns, end_ns = actor->life.end_ns;

	while ((now_ns = time_ns(player)) < end_ns) {
		fall_due(player, now_ns);
		if (player->owed && player->in_flight < actor->depth) {
			player->owed--;
			send_one(player);
		} else if (wait_for_answers(player,
					    (player->next_ns < end_ns ? player->next_ns : end_ns) -
						    now_ns,
					    err) < 0) {
			return -1;
		}
	}
	while (player->in_flight)
		if (wait_for_answers(player, NS_PER_S, err) < 0)
			return -1;
	return 0;
}

int actor_play(struct record *record, size_t number, const char *device, struct error *err)
{
	const struct actor *actor = &record->plan.actors[number];
	size_t bytes = actor->op == IO_DISCARD ? PAGE : actor->bytes;
	struct player player = {
		record, number, actor, {actor->seed}, .next_ns = actor->life.start_ns};

	prctl(PR_SET_NAME, actor->name);
	player.file = open(device, O_RDWR | O_DIRECT);
	if (player.file < 0)
		return fail(err, "%s: %m", device);
	int result = io_uring_queue_init(PLAN_MAX_DEPTH, &player.ring, 0);
	if (result < 0)
		return fail(err, "io_uring: %s", strerror(-result));
	player.buffer = aligned_alloc(PAGE, bytes);
	if (!player.buffer)
		return fail_no_memory(err);
	memset(player.buffer, 1, bytes);
	result = play(&player, err);
	free(player.buffer);
	return result;
}
