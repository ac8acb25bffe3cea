/* The rival: a drive's latency over its host's median, with a running median and a threshold. */
#ifndef BENCH_PEERS_MEDIANS_H
#define BENCH_PEERS_MEDIANS_H

#include "model/peers/replay.h"

/* For each row, or NaN if it has no latency. To be freed; NULL if memory runs out. */
float *ratios_to_host_median(const struct fleet_history *history);

/*
 * Flags a drive once more than half of its last `window` rows that have a ratio are over the
 * threshold. Returns a finding for each disk, to be freed; NULL if memory runs out.
 */
struct fleet_finding *flag_by_median(const struct fleet_history *history, const float *ratios,
				     size_t window, double threshold);

#endif
