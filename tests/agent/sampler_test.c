#include "agent/peers/sampler.h"

#include <math.h>

#include "base/units.h"
#include "tests/support/support.h"

Test(sampler, a_sample_is_of_the_reads_and_writes_in_whole_slices)
{
	const struct class_sums classes[] = {
		{(uint8_t)class_of(RANDOM_READ, 1), 500, 500 * 100},
		{(uint8_t)class_of(SEQUENTIAL_WRITE, 1), 500, 500 * 300},
		{(uint8_t)class_of(ANY_DISCARD, 1), 1, 9000},
	};
	struct slice slice = {
		.end_ns = 2 * NS_PER_S,
		.flow = {.ios = {500, 0, 0, 500, 0, 1}, .bytes = {3000, 0, 0, 1000, 0, 1e9}},
		.class_count = COUNT_OF(classes),
		.classes = classes};
	struct sampler sampler = {0};

	cr_assert(isnan(sampler_take(&sampler).bytes_per_s));
	sampler_add(&sampler, &slice);
	struct peer_sample sample = sampler_take(&sampler);
	cr_assert(sample.bytes_per_s == 2000 && sample.ios_per_s == 500);
	cr_assert(sample.latency_ns == 200 && sample.read_share == 0.5F);

	sampler_add(&sampler, &(struct slice){.end_ns = NS_PER_S});
	sample = sampler_take(&sampler);
	cr_assert(sample.bytes_per_s == 0 && isnan(sample.latency_ns));

	slice.has_gap = true;
	sampler_add(&sampler, &slice);
	cr_assert(isnan(sampler_take(&sampler).bytes_per_s));
}
