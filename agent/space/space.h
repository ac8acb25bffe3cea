/* The stage that tells each disk's monitor how full the disk is. */
#ifndef AGENT_SPACE_SPACE_H
#define AGENT_SPACE_SPACE_H

#include "agent/core/worker.h"
#include "agent/space/disk_space.h"
#include "agent/trace/tracing.h"

/* Start and stop it through its worker. */
struct space_stage {
	struct stage stage;
	struct worker worker;
	const struct tracing *tracing;
	struct space_meter meter;
};

void space_init(struct space_stage *space, struct disk_table *table, const struct tracing *tracing,
		const struct helper *helper);
void space_free(struct space_stage *space);

#endif
