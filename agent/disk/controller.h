/*
 * What the kernel says of the way to a disk. While a controller resets or a SCSI device is blocked,
 * I/O is parked before it becomes a request, so the probes see only an idle disk. Nothing here
 * sends a command or takes a lock that a hung disk can hold.
 */
#ifndef AGENT_DISK_CONTROLLER_H
#define AGENT_DISK_CONTROLLER_H

#include "agent/disk/paths.h"
#include "agent/disk/sysfs.h"

/* Zero it to start. The attributes stay open, as they are read many times a second. */
struct controller {
	bool multipath;
	size_t count;
	struct controller_path {
		int state; /* of the NVMe controller or the SCSI device */
		int route; /* the path's ANA state or the SCSI host's state; -1 if it has none */
	} paths[MAX_PATHS];
};

/* Call it again when the disk's paths have changed. */
void controller_open(struct controller *controller, const char *name);
void controller_close(struct controller *controller);

/*
 * NULL if some path takes I/O, or the driver does not say. Otherwise a constant: "resetting",
 * "connecting", "blocked", "no path", "offline" or "dead".
 */
const char *controller_fault(const struct controller *controller);

/* The same for one value of a path's attribute. */
const char *controller_fault_of_state(const char *state);

/* With native multipath, the requests for nvme0n1 run on the hidden nvme0c0n1, nvme0c1n1... */
bool controller_is_multipath(const char *name);

/* The folders of the disks that get its requests: those, or its own. Release them with globfree. */
glob_t controller_paths(const char *name);

/* The requests that the driver holds. The kernel counts none while queue/iostats is off. */
uint64_t controller_in_flight(const char *name);

#endif
