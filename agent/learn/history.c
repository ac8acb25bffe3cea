#include "agent/learn/history.h"

#include <stdlib.h>
#include <string.h>

#define FIELDS 7
#define MOST_BYTES_AN_IO (1 + FIELDS * 10)
#define DROPPED_AT_ONCE (HISTORY_IOS / 16)
#define ROOM_IOS (HISTORY_IOS + DROPPED_AT_ONCE)

struct fields {
	uint64_t each[FIELDS];
};

/* A size is rotated, so that whole pages give small numbers. */
static struct fields fields_of(const struct io *io)
{
	uint64_t size = io->bytes >> 12 | io->bytes << 20;

	return (struct fields){{(uint64_t)io->issue_ns, (uint64_t)io->latency_ns,
				size << 2 | io->op, io->outcome, io->lost, io->threads, io->space}};
}

static struct io io_of(const struct fields *fields)
{
	const uint64_t *each = fields->each;
	uint32_t size = (uint32_t)(each[2] >> 2);

	return (struct io){.issue_ns = (int64_t)each[0],
			   .latency_ns = (int64_t)each[1],
			   .bytes = size << 12 | size >> 20,
			   .op = each[2] & 3,
			   .outcome = (uint8_t)each[3],
			   .lost = (uint32_t)each[4],
			   .threads = (uint16_t)each[5],
			   .space = (uint16_t)each[6]};
}

/* A bit for each field that changed, and then those changes as zigzag varints. Returns the end. */
static uint8_t *pack(uint8_t *out, const struct io *io, const struct io *before)
{
	struct fields now = fields_of(io), then = fields_of(before);
	uint8_t *changed = out++;

	*changed = 0;
	for (unsigned field = 0; field < FIELDS; field++) {
		uint64_t change = now.each[field] - then.each[field];

		if (!change)
			continue;
		*changed |= (uint8_t)(1U << field);
		for (change = change << 1 ^ (0 - (change >> 63)); change >> 7; change >>= 7)
			*out++ = (uint8_t)change | 0x80;
		*out++ = (uint8_t)change;
	}
	return out;
}

/* Turns `io` into the one after it. */
static const uint8_t *unpack(const uint8_t *in, struct io *io)
{
	struct fields fields = fields_of(io);

	for (unsigned changed = *in++; changed; changed &= changed - 1) {
		uint64_t change = *in & 0x7f;

		for (unsigned shift = 7; *in++ & 0x80; shift += 7)
			change |= (uint64_t)(*in & 0x7f) << shift;
		fields.each[__builtin_ctz(changed)] += change >> 1 ^ (0 - (change & 1));
	}
	*io = io_of(&fields);
	return in;
}

bool history_init(struct history *history)
{
	/* Only the part in use is ever touched. */
	*history = (struct history){.lock = PTHREAD_MUTEX_INITIALIZER,
				    .packed = malloc((size_t)ROOM_IOS * MOST_BYTES_AN_IO)};
	return history->packed;
}

void history_free(struct history *history)
{
	free(history->packed);
}

static void drop_oldest(struct history *history)
{
	const uint8_t *kept = history->packed;

	for (size_t i = 0; i < DROPPED_AT_ONCE; i++)
		kept = unpack(kept, &history->before_first);
	history->count -= DROPPED_AT_ONCE;
	history->packed_bytes -= (size_t)(kept - history->packed);
	memmove(history->packed, kept, history->packed_bytes);
}

static void append(struct history *history, const struct io *io)
{
	if (history->count == ROOM_IOS)
		drop_oldest(history);
	uint8_t *end = pack(history->packed + history->packed_bytes, io, &history->last);
	history->packed_bytes = (size_t)(end - history->packed);
	history->last = *io;
	history->count++;
	history->added++;
}

void history_add(struct history *history, const struct io *ios, size_t count)
{
	if (pthread_mutex_trylock(&history->lock) != 0) {
		history->skipped = true;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct io io = ios[i];

		io.lost |= history->skipped;
		history->skipped = false;
		append(history, &io);
		workload_add(&history->lately, &io);
	}
	pthread_mutex_unlock(&history->lock);
}

void history_skip(struct history *history)
{
	history->skipped = true;
}

uint64_t history_added(struct history *history)
{
	pthread_mutex_lock(&history->lock);
	uint64_t added = history->added;
	pthread_mutex_unlock(&history->lock);
	return added;
}

bool history_take_workload(struct history *history, struct workload *workload)
{
	pthread_mutex_lock(&history->lock);
	bool enough = history->lately.ios >= WORKLOAD_MIN_IOS;
	if (enough) {
		*workload = history->lately;
		history->lately = (struct workload){0};
	}
	pthread_mutex_unlock(&history->lock);
	return enough;
}

int history_copy(struct history *history, struct trace *copy, uint64_t *added, struct error *err)
{
	*copy = (struct trace){malloc(HISTORY_IOS * sizeof(struct io)), 0};
	if (!copy->ios)
		return fail_no_memory(err);
	pthread_mutex_lock(&history->lock);
	*added = history->added;
	const uint8_t *next = history->packed;
	struct io io = history->before_first;
	for (size_t left = history->count; left; left--) {
		next = unpack(next, &io);
		if (left <= HISTORY_IOS)
			copy->ios[copy->count++] = io;
	}
	pthread_mutex_unlock(&history->lock);
	return 0;
}
