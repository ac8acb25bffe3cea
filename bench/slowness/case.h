/*
 * One case: a healthy history, and then a change.
 *
 * A disk is sick if it lastingly takes over 2.5 times the time expected at its load, plus 150 us.
 * Cases are drawn well clear of that line. The changed disk and the healthy one are both tried
 * under the new load, with no agent, and the change is made harsher or milder until it is clear.
 */
#ifndef BENCH_SLOWNESS_CASE_H
#define BENCH_SLOWNESS_CASE_H

#include "bench/sim/draw.h"

/* The mean of the op is at least this, in a sick case... */
#define SICK_TIMES 4
#define SICK_PLUS 250e-6
/* ...and at most this, in a healthy one whose disk has changed. */
#define HEALTHY_TIMES 2
#define HEALTHY_PLUS 100e-6

#define FOUND_WITHIN_S 30
#define EVEN_FOUND_WITHIN_S 15

struct sim_case {
	struct sim_phase before; /* always healthy */
	struct sim_phase after;
	uint64_t seed;
	bool sick;

	/* The time to find it runs from the first I/O of that op, from so far into `after`. */
	enum io_op op;
	double onset;
	unsigned failures; /* if set, it is instead to be found by the end of so many */
};

/* Multiplies the knob, a field of `after.disk`, by `step` until the case is clearly sick. */
void case_make_sick(struct sim_case *drawn, double *knob, double step);

/* Lowers that rate, of a job in `after`, until the reads and writes are clearly healthy. */
void case_make_healthy(struct sim_case *drawn, double *rate);

/* The mean time of that op, with no agent. NAN if there is none. */
double case_mean_time(const struct sim_phase *phase, enum io_op op);

/* With its service times multiplied and its rates divided. Each phase lasts as long as before. */
struct sim_case case_scaled(struct sim_case drawn, double scale);

/* In seconds from the start of the history. */
struct case_times {
	double onset;	 /* the first slow I/O */
	double deadline; /* for a healthy case, its end */
};

/* Runs until the deadline. `trace` may be NULL. Free the simulator. */
struct simulator case_simulate(const struct sim_case *drawn, struct trace_file *trace,
			       struct case_times *times);

#endif
