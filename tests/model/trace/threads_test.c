#include "model/trace/threads.h"
#include "tests/support/support.h"

#define TIDS 300

Test(threads, counts_as_a_plain_table_would)
{
	int64_t seen_ns[TIDS] = {0}, now_ns = NS_PER_S;
	struct random random = {3};
	struct threads threads;

	threads_init(&threads);
	for (int i = 0; i < 5000; i++) {
		size_t tid = random_below(&random, i % 1000 < 500 ? TIDS : 6);
		unsigned expected = 0;

		now_ns += (int64_t)random_below(&random, 20 * NS_PER_MS);
		seen_ns[tid] = now_ns;
		for (size_t t = 1; t < TIDS; t++)
			expected += seen_ns[t] && now_ns - seen_ns[t] <= THREADS_HORIZON_NS;
		cr_assert_eq(threads_saw(&threads, (uint32_t)tid * 4096, now_ns), expected);
	}
	cr_assert_eq(threads_active(&threads, now_ns + THREADS_HORIZON_NS + 1), 0);
}

Test(threads, the_count_stops_at_its_limit)
{
	struct threads threads;

	threads_init(&threads);
	for (uint32_t tid = 1; tid < 5 * THREADS_MAX; tid++)
		threads_saw(&threads, tid, 0);
	cr_assert_eq(threads_active(&threads, 0), THREADS_MAX);
}
