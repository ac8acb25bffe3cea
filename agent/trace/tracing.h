/*
 * The main thread's rounds of the fleet: all that follows from finished I/O and need not be quick.
 */
#ifndef AGENT_TRACE_TRACING_H
#define AGENT_TRACE_TRACING_H

#include "agent/core/disk_table.h"

#define COLLECT_PERIOD_NS (250 * NS_PER_MS)

/* Zero it to start. */
struct collector {
	uint64_t visits;
	struct io rows[FLEET_OUTBOX_IOS];
	struct baseline baselines[BASELINE_MAX_PEERS];
};

void collect(struct collector *collector, struct fleet *fleet, bool learning);

#endif
