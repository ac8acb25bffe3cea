/* Each case follows 40 s of health at 1 ms and 100 reads a second, unless it says otherwise. */
#ifndef TESTS_MODEL_SLOWNESS_CASES_H
#define TESTS_MODEL_SLOWNESS_CASES_H

#include <math.h>

#include "bench/slowness/kinds.h"
#include "tests/support/support.h"

#define FOUND_S 12 /* for an even slowdown */

/* How the disk serves and the load arrives should not matter, so most cases run in every way. */
struct way {
	unsigned channels, depth;
	bool paced;
};

static const struct way ways[] = {
	{1, 1, true}, {0, 1, false}, {1, 32, false}, {0, 32, true}, {8, 128, false}};

static struct simulator sim;
static struct sim_phase usual, next;
static size_t way;

static inline struct outcome go(struct sim_phase phase, int seconds)
{
	phase.seconds = seconds;
	return simulate(&sim, &phase);
}

static inline void finish(void)
{
	if (sim.watcher)
		simulator_free(&sim);
	sim.watcher = NULL;
}

static inline void begin(size_t index)
{
	finish();
	way = index;
	sim = simulator_new(index, false);
	usual = (struct sim_phase){
		.disk = {1e-3, 0.1, .channels = ways[way].channels, .flush = 1e-3, .discard = 1e-3},
		.jobs = {{IO_READ, 4096, ways[way].depth, 100, ways[way].paced}}};
}

#define in_every_way for (size_t w = 0; w < COUNT_OF(ways) && (begin(w), true); w++)

static inline void settle(void)
{
	struct outcome outcome = go(usual, 40);

	cr_assert_eq(outcome.events, 0, "way %zu", way);
	cr_assert_eq(outcome.last.condition, CONDITION_HEALTHY, "way %zu", way);
	next = usual;
}

static inline struct second expect(struct outcome outcome, int events, enum condition condition)
{
	cr_assert(outcome.events == events && outcome.last.condition == condition,
		  "way %zu: %d events, and %s at %g s", way, outcome.events,
		  condition_name(outcome.last.condition), sim.now);
	return outcome.last;
}

/* Within that time, and then as one event that goes on. Returns its slowness. */
static inline double expect_sick(int within_s)
{
	expect(go(next, within_s), 1, CONDITION_SICK);
	double slowness = expect(go(next, 130), 0, CONDITION_SICK).slowness;
	cr_assert(isfinite(slowness) && slowness > SLOW_RATIO, "way %zu: %g", way, slowness);
	return slowness;
}

static inline void expect_nothing(int seconds)
{
	struct outcome outcome = go(next, seconds);

	cr_assert_eq(outcome.events, 0, "way %zu, after %d s", way, outcome.delay_s);
}

static inline const char *basis(void)
{
	return watcher_lasting(sim.watcher)->verdict.basis;
}

static const struct sim_phase idle = {0};

static const struct sim_phase resetting = {.resetting = true};

#endif
