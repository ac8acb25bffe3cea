/* The stage that keeps each disk's load by process and by cgroup, from its slices. */
#ifndef AGENT_PROCESSES_PROCESSES_H
#define AGENT_PROCESSES_PROCESSES_H

#include "agent/trace/tracing.h"

struct processes {
	struct stage stage;
	const struct tracing *tracing;
};

void processes_init(struct processes *processes, struct disk_table *table,
		    const struct tracing *tracing);

#endif
