/* Kinds of sick and healthy disk, and random cases of each. */
#ifndef BENCH_SLOWNESS_KINDS_H
#define BENCH_SLOWNESS_KINDS_H

#include "bench/slowness/simulator.h"

struct sim_case {
	struct sim_phase before; /* always healthy */
	struct sim_phase after;
	bool rotational;
};

struct kind {
	const char *name;
	bool sick;
	bool hard; /* drawn to break an assumption of the design, and reported apart */
	void (*change)(struct sim_case *drawn, struct random *random);
};

extern const struct kind kinds[];
extern const size_t kind_count;

/* Runs the case of that kind and seed. `first` is set to the second at which the change came. */
struct simulator kind_simulate(const struct kind *kind, uint64_t seed, size_t *first);

#endif
