/*
 * The stage that watches whether each disk's controller takes I/O, tells its monitor, and raises an
 * event when a disk stops answering. Its thread never waits on a disk or on the helper.
 */
#ifndef AGENT_TRACE_RESPONSE_H
#define AGENT_TRACE_RESPONSE_H

#include "agent/core/events.h"
#include "agent/trace/tracing.h"

/* Start and stop it through its worker. */
struct response_stage {
	struct stage stage;
	struct worker worker;
	const struct tracing *tracing;
	struct events *events;
};

void response_init(struct response_stage *response, struct disk_table *table,
		   const struct tracing *tracing, struct events *events);

/*
 * An event stays open when the agent stops, so another stage stores whether it is, and hands it to
 * the next run. That ends it once the disk is seen to answer. For any thread.
 */
bool response_event_is_open(const struct response_stage *response, const struct traced_disk *disk);
void response_inherit_event(const struct response_stage *response, const struct traced_disk *disk);

#endif
