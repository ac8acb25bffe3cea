#include "agent/peers/sampler.h"

void sampler_add(struct sampler *sampler, const struct slice *slice)
{
	if (slice->has_gap)
		return;
	sampler->seconds += slice_seconds(slice);
	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++) {
		sampler->ios += slice->flow.ios[kind];
		sampler->bytes += slice->flow.bytes[kind];
		sampler->reads += kind < RANDOM_WRITE ? slice->flow.ios[kind] : 0;
	}
	for (size_t i = 0; i < slice->class_count; i++) {
		if (op_of_class(slice->classes[i].class) <= IO_WRITE) {
			sampler->timed += slice->classes[i].ios;
			sampler->latency_ns += slice->classes[i].latency_ns;
		}
	}
}

struct peer_sample sampler_take(struct sampler *sampler)
{
	struct sampler sums = *sampler;

	*sampler = (struct sampler){0};
	return (struct peer_sample){
		.bytes_per_s = (float)(sums.bytes / sums.seconds),
		.latency_ns = (float)(sums.latency_ns / sums.timed),
		.ios_per_s = (float)(sums.ios / sums.seconds),
		.read_share = (float)(sums.reads / sums.ios),
	};
}
