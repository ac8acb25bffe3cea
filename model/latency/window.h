/*
 * What is known of a disk at one moment: the I/Os in flight, the last few issued and completed, and
 * running totals. The live tracer and a replay make the same calls in the same order, and every
 * forecast reads only this, so it cannot see the future. Updates take constant time and no memory.
 */
#ifndef MODEL_LATENCY_WINDOW_H
#define MODEL_LATENCY_WINDOW_H

#include <sys/queue.h>

#include "model/latency/cycles.h"
#include "model/latency/profile.h"

#define WINDOW_DEPTH 128     /* the largest R, which is how many recent I/Os a net sees */
#define WINDOW_MARK_EVERY 32 /* issues between two snapshots of the running totals */
#define WINDOW_MARKS 32
#define WINDOW_AVERAGES 3

/* An I/O in flight. The caller owns it, and must not move it between issue and end. */
struct window_pending {
	TAILQ_ENTRY(window_pending) link;
	int64_t issue_ns;
	uint64_t ordinal;
	int64_t written_bytes; /* by the disk, with this one */
	uint32_t bytes, pending_at_issue;
	float work_at_issue, pause_ns; /* see struct profile_io */
	uint8_t op;
};

struct window_issued {
	int64_t issue_ns;
	uint32_t bytes;
	uint8_t op;
	bool in_flight;
};

struct window_completed {
	int64_t end_ns, latency_ns;
	uint32_t bytes, pending_at_issue, pending_at_end;
	uint8_t op;
};

struct window_totals {
	int64_t at_ns;
	uint64_t ios, read_bytes, write_bytes;
};

struct window {
	/* Oldest first. Flushes and discards wait apart, as they are slow by nature. */
	TAILQ_HEAD(, window_pending) transfers, others;
	uint32_t pending, pending_others, pending_writes;
	uint64_t pending_bytes, pending_write_bytes;
	uint64_t next_ordinal;
	uint16_t threads, space; /* as of the last issue */

	/* Of reads and writes, for estimates of latency. */
	struct disk_counters counters; /* as the probes keep them */
	int64_t last_issue_ns, last_completion_ns;
	int64_t last_event_ns[2]; /* the last issue or end of a read, and of a write */
	struct profile profile;
	struct cycles cycles;

	/* All that follows starts afresh when events were lost. */
	struct window_past {
		uint64_t completions;
		struct window_totals totals;	  /* at the last issue */
		struct window_totals busy_since;  /* when the disk last had nothing in flight */
		struct window_totals burst_since; /* when it last had been quiet for a while */
		struct window_totals marks[WINDOW_MARKS];
		float mean_log_latency[WINDOW_AVERAGES];
		struct window_issued issued[WINDOW_DEPTH];
		struct window_completed completed[WINDOW_DEPTH];
	} past;
};

/* A window holds pointers into itself: do not copy or move one. */
void window_init(struct window *window);

/* Reads all of `io` but its latency and outcome, which are not known yet. */
void window_issue(struct window *window, struct window_pending *pending, const struct io *io);
void window_end(struct window *window, struct window_pending *pending, int64_t end_ns,
		enum io_outcome outcome);

/* Counting back from the newest, which is 0. NULL if there have not been so many. */
static inline const struct window_issued *window_issued(const struct window *window, size_t back)
{
	uint64_t count = window->past.totals.ios;

	return back < count ? &window->past.issued[(count - 1 - back) % WINDOW_DEPTH] : NULL;
}

static inline const struct window_completed *window_completed(const struct window *window,
							      size_t back)
{
	uint64_t count = window->past.completions;

	return back < count ? &window->past.completed[(count - 1 - back) % WINDOW_DEPTH] : NULL;
}

/*
 * About log2(1 + value), within 0.09: the bits of a float, read as a number. It is several times
 * quicker than log2f, and gives the same result with every C library.
 */
static inline float window_log(float value)
{
	union {
		float number;
		int32_t bits;
	} pun = {1 + value};

	return (float)(pun.bits - 0x3f800000) * 0x1p-23F;
}

#endif
