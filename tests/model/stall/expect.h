/* What the tests of stalls and of their causes expect of a scene. */
#ifndef TESTS_MODEL_STALL_EXPECT_H
#define TESTS_MODEL_STALL_EXPECT_H

#include <stdlib.h>

#include "tests/model/stall/scene.h"
#include "tests/support/support.h"

#define SEEDS 6
#define FOR_EACH_SEED(seed) for (uint64_t seed = 1; (seed) <= SEEDS; (seed)++)
#define MIB (1 << 20)

static inline double seconds(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static inline void expect_none(const struct scene *scene)
{
	struct stall_list list = stalls_of_scene(scene);

	cr_assert_eq(list.count, 0, "seed %d: at %.1f s, %s", (int)scene->seed,
		     seconds(list.stalls[0].start_ns), stall_explanation(&list.stalls[0]).text);
}

static inline struct stall expect_only(const struct scene *scene)
{
	struct stall_list list = stalls_of_scene(scene);

	cr_assert_eq(list.count, 1, "seed %d: %zu stalls", (int)scene->seed, list.count);
	struct stall stall = list.stalls[0];
	free(list.stalls);
	return stall;
}

static inline struct stall expect_one(const struct scene *scene, enum stall_cause cause,
				      const char *culprit)
{
	struct stall stall = expect_only(scene);

	cr_assert(stall.cause == cause && stall.culprit_count == (culprit != NULL), "seed %d: %s",
		  (int)scene->seed, stall_explanation(&stall).text);
	if (culprit)
		cr_assert_str_eq(stall.culprits[0].owner.name, culprit);
	return stall;
}

static inline void expect_span(const struct stall *stall, double from, double until)
{
	cr_assert_float_eq(seconds(stall->start_ns), from, 0.3, "began at %.2f",
			   seconds(stall->start_ns));
	cr_assert_float_eq(seconds(stall->end_ns), until, 0.6, "ended at %.2f",
			   seconds(stall->end_ns));
}

#endif
