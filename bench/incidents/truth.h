/* What each job of a scene really went through, and whether that was a stall. */
#ifndef BENCH_INCIDENTS_TRUTH_H
#define BENCH_INCIDENTS_TRUTH_H

#include "bench/incidents/scene.h"

#define TRUTH_TICKS_PER_S 20

/* Of the I/Os that were submitted in one tick. Times are in seconds. */
struct job_tally {
	double ios, failed, bytes, waited, worst;
};

struct truth {
	size_t ticks;
	struct job_tally (*tallies)[ROLES][IO_DISCARD + 1];
};

struct truth truth_new(int seconds);
void truth_free(struct truth *truth);

/* An observer, whose context is the truth. */
void truth_see(void *context, const struct io *io);

/* Over every tick that the span touches. */
struct job_tally truth_sum(const struct truth *truth, enum role role, enum io_op op,
			   struct scene_span span);

/*
 * Whether that job was stalled: an I/O failed, or took 50 ms and ten times its usual, or its mean
 * was ten times its usual for over a second, in which it lost a quarter of a second. Its usual is
 * the mean of that op in the history, or everyone's if it has none.
 */
bool truth_was_stalled(const struct truth *truth, enum role role, struct scene_span span);

#endif
