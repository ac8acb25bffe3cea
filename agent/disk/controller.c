#include "agent/disk/controller.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

bool controller_is_multipath(const char *name)
{
	return strncmp(name, "nvme", 4) == 0 && strrchr(name, 'n') != name &&
	       !sysfs_exists("/sys/block/%s/mq", name);
}

glob_t controller_paths(const char *name)
{
	const char *namespace = strrchr(name, 'n');

	return controller_is_multipath(name) ? sysfs_glob("/sys/block/%.*sc[0-9]*%s",
							  (int)(namespace - name), name, namespace)
					     : sysfs_glob("/sys/block/%s", name);
}

uint64_t controller_in_flight(const char *name)
{
	glob_t paths = controller_paths(name);
	uint64_t requests = 0;

	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct sysfs_text counts = sysfs_read("%s/inflight", paths.gl_pathv[i]);
		char *writes;

		requests += strtoull(counts.text, &writes, 10);
		requests += strtoull(writes, NULL, 10);
	}
	globfree(&paths);
	return requests;
}

static int open_in(const char *folder, const char *attribute)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, attribute);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* A SCSI device is named host:channel:target:lun. */
static int open_route(const char *folder)
{
	char host[64];

	if (!sysfs_exists("%s/device/scsi_device", folder))
		return open_in(folder, "ana_state");
	snprintf(host, sizeof(host), "/sys/class/scsi_host/host%lu",
		 strtoul(basename(sysfs_target("%s/device", folder).text), NULL, 10));
	return open_in(host, "state");
}

void controller_open(struct controller *controller, const char *name)
{
	glob_t paths = controller_paths(name);

	controller_close(controller);
	controller->multipath = controller_is_multipath(name);
	for (size_t i = 0; i < paths.gl_pathc && controller->count < MAX_PATHS; i++) {
		int state = open_in(paths.gl_pathv[i], "device/state");

		if (state >= 0)
			controller->paths[controller->count++] =
				(struct controller_path){state, open_route(paths.gl_pathv[i])};
	}
	globfree(&paths);
}

void controller_close(struct controller *controller)
{
	while (controller->count) {
		const struct controller_path *path = &controller->paths[--controller->count];

		close(path->state);
		if (path->route >= 0)
			close(path->route);
	}
}

/* A word that is not here, such as another driver's, is no evidence against the disk. */
const char *controller_fault_of_state(const char *state)
{
	static const struct {
		const char *state, *fault;
	} faults[] = {
		/* An NVMe controller. It is also "resetting" while it activates firmware. */
		{"resetting", "resetting"},
		{"connecting", "connecting"},
		{"new", "connecting"},
		{"deleting", "dead"},
		{"deleting (no IO)", "dead"},
		{"dead", "dead"},
		/* An NVMe path. */
		{"inaccessible", "no path"},
		{"persistent-loss", "no path"},
		{"change", "no path"},
		/* A SCSI device. */
		{"blocked", "blocked"},
		{"created-blocked", "blocked"},
		{"quiesce", "blocked"},
		{"offline", "offline"},
		{"transport-offline", "offline"},
		{"cancel", "dead"},
		{"deleted", "dead"},
		/* A SCSI host, whose error handler holds back the I/O of all its disks. */
		{"recovery", "blocked"},
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (strcmp(state, faults[i].state) == 0)
			return faults[i].fault;
	return NULL;
}

/* An attribute can be read for as long as its device exists. */
static const char *fault_in(int attribute)
{
	char state[32] = "";

	if (pread(attribute, state, sizeof(state) - 1, 0) < 0)
		return errno == ENODEV ? "dead" : NULL;
	state[strcspn(state, "\n")] = '\0';
	return controller_fault_of_state(state);
}

const char *controller_fault(const struct controller *controller)
{
	const char *fault = controller->multipath ? "no path" : NULL;

	for (size_t i = 0; i < controller->count; i++) {
		const struct controller_path *path = &controller->paths[i];

		fault = fault_in(path->state);
		if (!fault && path->route >= 0)
			fault = fault_in(path->route);
		if (!fault)
			break;
	}
	return fault;
}
