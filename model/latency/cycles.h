/*
 * Finds stalls that recur on a timer, as firmware housekeeping does, or after so many bytes
 * written, as buffer flushes do. Every disk also has short hiccups at random, so stalls are kept by
 * length, and each cycle is read off the length at which the stalls come most regularly.
 */
#ifndef MODEL_LATENCY_CYCLES_H
#define MODEL_LATENCY_CYCLES_H

#include "client/snapshot.h"

#define CYCLE_LENGTHS 14 /* 250 us or more, 500 us or more, and so on */
#define CYCLE_STALLS 16

/* A moment, on both of the axes along which stalls can be regular. */
enum cycle_axis { CYCLE_TIME_NS, CYCLE_WRITTEN_BYTES, CYCLE_AXES };

struct cycle_stall {
	int64_t start[CYCLE_AXES];
	int64_t lasts_ns;
};

struct cycle {
	int64_t period, spread; /* the period is 0 if there is no cycle */
	int64_t start;		/* of a recent stall that kept to it */
	int64_t lasts_ns;
};

/* Zero it to start. */
struct cycles {
	struct cycle_stall current;
	int64_t last_slow_end_ns, last_slow_latency_ns;
	unsigned fast_since; /* the current stall is over after a few */
	unsigned slow_ops; /* a bit for each direction that it has slowed; 0 if there is no stall */

	struct cycle_history {
		struct cycle_stall stalls[CYCLE_STALLS];
		uint64_t count;
		struct cycle found[CYCLE_AXES];
	} by_length[CYCLE_LENGTHS];
	struct cycle best[CYCLE_AXES];

	int64_t written_bytes;
	int64_t next_due_bytes, last_due_ns;
};

void cycles_write(struct cycles *cycles, uint32_t bytes, int64_t now_ns);

/* `written_bytes` is as it was just after the I/O's issue. */
void cycles_complete(struct cycles *cycles, uint8_t op, int64_t issue_ns, int64_t written_bytes,
		     int64_t end_ns, float usual_ns);

struct stall_outlook cycles_outlook(const struct cycles *cycles, int64_t now_ns);

/* How long the stall that is under way has lasted; 0 if there is none. */
static inline int64_t cycles_stalled_ns(const struct cycles *cycles)
{
	return cycles->slow_ops ? cycles->current.lasts_ns : 0;
}

#endif
