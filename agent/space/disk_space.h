/* How full disks are: from the filesystems on each, or from an NVMe namespace that has none. */
#ifndef AGENT_SPACE_DISK_SPACE_H
#define AGENT_SPACE_DISK_SPACE_H

#include "agent/core/helper_client.h"
#include "base/units.h"

#define DISK_SPACE_PERIOD_NS (5 * NS_PER_S) /* the paper's */

struct disk_space {
	const char *name;
	uint16_t space; /* as in struct io */
	bool late;	/* something on it has yet to answer, so `space` says nothing */

	/* Working sums. */
	double used, size;
	bool has_filesystem;
};

/* Remembers who has not answered, so that each is asked once. Set the helper, and zero the rest. */
struct space_meter {
	const struct helper *helper;
	struct space_question *questions;
	size_t count;
};

/* Sets `space` and `late` for each name. It waits two seconds at most, however many disks hang. */
void disk_space_measure(struct space_meter *meter, struct disk_space *disks, size_t count);
void space_meter_free(struct space_meter *meter);

#endif
