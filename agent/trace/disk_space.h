/* How full disks are: from the filesystems on each, or from an NVMe namespace that has none. */
#ifndef AGENT_TRACE_DISK_SPACE_H
#define AGENT_TRACE_DISK_SPACE_H

#include "agent/core/helper_client.h"
#include "base/units.h"

#define USAGE_PERIOD_NS (5 * NS_PER_S) /* the paper's */

struct usage {
	const char *name;
	uint16_t space; /* as in struct io */

	/* Working sums. */
	double used, size;
	bool has_filesystem;
};

/* Sets `space` for each name. It may wait on a sick disk, so keep it off any urgent thread. */
void usage_measure(const struct helper *helper, struct usage *disks, size_t count);

#endif
