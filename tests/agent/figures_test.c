#include <unistd.h>

#include "agent/processes/process_load.h"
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

Test(process_load, a_sample_is_scaled_up_a_crowd_is_bounded_and_the_idle_are_forgotten)
{
	static struct process_load load;
	static struct io ios[2000];
	struct threshold threshold = fixed_threshold(1000);
	double total = 0;

	for (uint32_t i = 0; i < COUNT_OF(ios); i++)
		ios[i] = (struct io){.latency_ns = i < 100 ? 5000 : 1,
				     .bytes = 10,
				     .tid = i < 1000 ? (uint32_t)getpid() : 5000000 + i};
	for (uint64_t second = 1; second <= 20; second++)
		process_load_add(&load, ios, COUNT_OF(ios), 20000 * second, &threshold);
	json_object *all = process_load_json(&load);
	cr_assert_eq(json_number_at(all, "/0/pid"), getpid());
	cr_assert_float_eq(json_number_at(all, "/0/ios"), 10000, 50);
	cr_assert_float_eq(json_number_at(all, "/0/slow_ios"), 1000, 5);
	for (size_t i = 0; i < json_length(all); i++)
		total += json_number_at(json_object_array_get_idx(all, i), "/ios");
	cr_assert_float_eq(total, 20000, 100);
	json_object_put(all);
	for (size_t second = 0; second < 30; second++)
		process_load_add(&load, ios, 0, 400000, &threshold);
	cr_assert_eq(load.count, 0);
}

Test(process_load, a_heavy_newcomer_is_named_among_a_crowd)
{
	static struct process_load load;
	static struct io ios[1000];

	for (uint32_t second = 1; second <= 10; second++) {
		for (uint32_t i = 0; i < COUNT_OF(ios); i++)
			ios[i] = (struct io){.bytes = 4096,
					     .tid = second > 5 && i % 5 == 4 ? 6000000
									     : 5000000 + i};
		process_load_add(&load, ios, COUNT_OF(ios), COUNT_OF(ios) * second, NULL);
	}
	float found = 0;
	for (size_t i = 0; i < load.count; i++)
		found += load.processes[i].pid == 6000000 ? load.processes[i].ios : 0;
	cr_assert_gt(found, 150);
}
