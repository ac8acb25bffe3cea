#include "agent/peers/sampler.h"

#include <math.h>

#include "base/units.h"

void sampler_add(struct sampler *sampler, const struct io *ios, size_t count)
{
	for (const struct io *io = ios; io < ios + count; io++) {
		if (!io_moves_data(io) || io->outcome != IO_OK)
			continue;
		sampler->timed++;
		sampler->reads += io->op == IO_READ;
		sampler->latency_ns += (double)io->latency_ns;
	}
}

struct peer_sample sampler_take(struct sampler *sampler, const struct monitor_status *status,
				int64_t now_ns)
{
	struct sampler before = *sampler;

	*sampler = (struct sampler){now_ns, status->bytes[IO_READ] + status->bytes[IO_WRITE],
				    status->completed, status->lost};
	double seconds = (double)(now_ns - before.since_ns) / NS_PER_S;
	uint64_t completed = sampler->completed - before.completed;

	/* With events lost, a busy disk would seem to be slow under a light load. */
	if (!before.since_ns || seconds <= 0 || sampler->lost - before.lost > completed / 100)
		return (struct peer_sample){NAN, NAN, NAN, NAN};
	return (struct peer_sample){
		.bytes_per_s = (float)((double)(sampler->bytes - before.bytes) / seconds),
		.latency_ns = before.timed ? (float)(before.latency_ns / before.timed) : NAN,
		.ios_per_s = (float)((double)completed / seconds),
		.read_share = before.timed ? (float)(before.reads / before.timed) : NAN,
	};
}
