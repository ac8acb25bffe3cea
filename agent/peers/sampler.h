/* Turns a disk's slices into the samples that a file of history would hold. */
#ifndef AGENT_PEERS_SAMPLER_H
#define AGENT_PEERS_SAMPLER_H

#include "model/account/slice.h"
#include "model/peers/peers.h"

/* Sums over the reads and writes that succeeded. Zero it to start. */
struct sampler {
	double seconds, ios, bytes, reads;
	double timed, latency_ns; /* but for those that may have had to wake the drive */
};

/* A slice in which events were lost is left out, or a busy disk would seem slow under a light load.
 */
void sampler_add(struct sampler *sampler, const struct slice *slice);

/* Ends an interval, and begins the next. The load is NaN if it had no slice. */
struct peer_sample sampler_take(struct sampler *sampler);

#endif
