/* Looks up the owners that the probes have numbered. Any thread may, and it never waits. */
#ifndef AGENT_TRACE_OWNER_TABLE_H
#define AGENT_TRACE_OWNER_TABLE_H

#include "agent/core/helper_client.h"
#include "model/trace/owner.h"

/* It is good until the helper is stopped. */
struct owner_source owner_table_source(const struct helper *helper);

#endif
