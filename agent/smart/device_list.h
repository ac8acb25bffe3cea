/* What to poll: the devices that smartctl finds and those that the operator names, less any
 * excluded. */
#ifndef AGENT_SMART_DEVICE_LIST_H
#define AGENT_SMART_DEVICE_LIST_H

#include "agent/smart/poller.h"

/* Each is NULL, or a list for smart_device_parse that ends in NULL. */
struct device_choice {
	char *const *named, *const *excluded;
};

struct device_list {
	struct smart_device devices[POLLER_MAX_DRIVES];
	size_t count;
	bool overflowed;
	const char *idle_exclusion; /* one that left nothing out, or NULL */
};

int device_list_make(struct device_list *list, const struct poller *poller,
		     struct device_choice choice, struct error *err);

/*
 * An exclusion's links are followed anew each time. A partition, an NVMe namespace or an md or dm
 * device stands for the drives beneath it.
 */
bool device_is_excluded(struct device_choice choice, const struct smart_device *device);

/*
 * NVMe has no world wide name for a whole drive, but the kernel knows which controllers share one.
 * For such a controller this makes a name from its subsystem's, and otherwise it does nothing.
 */
void device_name_nvme_subsystem(const struct smart_device *device, char wwn[READING_WWN_BYTES]);

#endif
