/* Turns a disk's ended I/Os and counters into the samples that a file of history would hold. */
#ifndef AGENT_PEERS_SAMPLER_H
#define AGENT_PEERS_SAMPLER_H

#include "agent/trace/monitor.h"
#include "model/peers/peers.h"

/* Zero it to start. */
struct sampler {
	int64_t since_ns;
	uint64_t bytes, completed, lost; /* the counters at that time */
	double timed, reads, latency_ns; /* sums over the I/Os given since */
};

/* These may be only some of a busy disk's I/Os, so the load comes from the counters. */
void sampler_add(struct sampler *sampler, const struct io *ios, size_t count);

/* Ends an interval, and begins the next. The load is NaN at first, and if events were lost. */
struct peer_sample sampler_take(struct sampler *sampler, const struct monitor_status *status,
				int64_t now_ns);

#endif
