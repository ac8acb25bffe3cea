#include "agent/peers/sampler.h"

#include <math.h>

#include "base/units.h"
#include "tests/support/support.h"

Test(sampler, load_comes_from_the_counters_and_latency_from_good_reads_and_writes)
{
	static const struct io ios[] = {
		{.latency_ns = 100, .op = IO_READ},
		{.latency_ns = 300, .op = IO_WRITE},
		{.latency_ns = 9000, .op = IO_DISCARD},
		{.latency_ns = 9000, .op = IO_READ, .outcome = IO_LOST},
	};
	struct monitor_status status = {.completed = 7, .bytes = {50, 50}};
	struct sampler sampler = {0};

	cr_assert(isnan(sampler_take(&sampler, &status, NS_PER_S).bytes_per_s));
	sampler_add(&sampler, ios, COUNT_OF(ios));
	status = (struct monitor_status){.completed = 1007, .bytes = {3050, 1050, 0, 1 << 30}};
	struct peer_sample sample = sampler_take(&sampler, &status, 3 * NS_PER_S);
	cr_assert(sample.bytes_per_s == 2000 && sample.ios_per_s == 500);
	cr_assert(sample.latency_ns == 200 && sample.read_share == 0.5F);

	sample = sampler_take(&sampler, &status, 4 * NS_PER_S);
	cr_assert(sample.bytes_per_s == 0 && isnan(sample.latency_ns));

	sampler_add(&sampler, ios, COUNT_OF(ios));
	status.completed += 1000;
	status.lost += 500;
	cr_assert(isnan(sampler_take(&sampler, &status, 5 * NS_PER_S).bytes_per_s));
}
