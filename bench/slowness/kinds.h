/* Kinds of sick and healthy disk, and random cases of each. */
#ifndef BENCH_SLOWNESS_KINDS_H
#define BENCH_SLOWNESS_KINDS_H

#include "bench/slowness/case.h"

struct kind {
	const char *name;
	bool sick;
	bool even; /* all its I/O becomes slower at once, and nothing else changes */
	bool hard; /* its I/O cannot tell it from sickness. These come last, and are reported apart
		    */
	void (*change)(struct sim_case *drawn, struct draw *draw);
};

extern const struct kind kinds[];
extern const size_t kind_count;

struct sim_case kind_draw(const struct kind *kind, uint64_t seed, double most_iops);

/*
 * Runs a case of that kind at a rate that a test can afford. `first` is set to the second at which
 * the change came.
 */
struct simulator kind_simulate(const struct kind *kind, uint64_t seed, size_t *first);

#endif
