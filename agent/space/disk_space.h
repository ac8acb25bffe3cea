/* How full disks are: from the filesystems on each, or from an NVMe namespace that has none. */
#ifndef AGENT_SPACE_DISK_SPACE_H
#define AGENT_SPACE_DISK_SPACE_H

#include "agent/core/helper_client.h"
#include "base/units.h"

#define DISK_SPACE_PERIOD_NS (5 * NS_PER_S) /* the paper's */

struct disk_space {
	const char *name;
	uint16_t space; /* as in struct io */

	/* Working sums. */
	double used, size;
	bool has_filesystem;
};

/* Sets `space` for each name. It may wait on a sick disk, so keep it off any urgent thread. */
void disk_space_measure(const struct helper *helper, struct disk_space *disks, size_t count);

#endif
