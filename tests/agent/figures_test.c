#include "agent/trace/histogram.h"
#include "tests/support/support.h"

Test(histogram, a_latency_lands_in_the_first_bucket_whose_bound_it_is_not_over)
{
	static struct histogram histogram;

	for (size_t i = 0; i + 1 < HISTOGRAM_BUCKETS; i++) {
		histogram_add(&histogram, histogram_bounds_ns[i]);
		histogram_add(&histogram, histogram_bounds_ns[i] + 1);
	}
	histogram_add(&histogram, 0);
	histogram_add(&histogram, INT64_MAX);
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		cr_assert_eq(histogram.counts[i], 2, "bucket %zu", i);
}
