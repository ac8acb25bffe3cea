/* A path by which smartctl reaches a drive, as its scan or the operator gives it. */
#ifndef AGENT_HELPER_SMART_DEVICE_H
#define AGENT_HELPER_SMART_DEVICE_H

#include <stdbool.h>

#include "base/error.h"

#define SMART_TYPE_BYTES 64

struct smart_device {
	char name[128], type[SMART_TYPE_BYTES]; /* the type is "auto" if the scan cannot tell */
	bool named;				/* by the operator */
	bool usb; /* smartctl knows the bridge by its USB id, with no command to the drive */
};

bool smart_device_equal(const struct smart_device *a, const struct smart_device *b);

/* Whether its type picks one of the drives behind a controller, as megaraid,3 does. */
bool smart_device_is_behind(const struct smart_device *device);

/* Whether it may be polled as that type: its own, or one that autodetection makes of it. */
bool smart_device_may_be(const struct smart_device *device, const char *type);

/* From DEVICE or DEVICE:TYPE. Refuses all but a node under /dev and a type that only reads. */
int smart_device_parse(const char *text, struct smart_device *device, struct error *err);

typedef void smart_device_fn(void *context, const struct smart_device *device);

/* Visits each device in the output of `smartctl --json --scan`. Returns false if it is not JSON. */
bool smart_device_each_scanned(const char *scan, smart_device_fn *visit, void *context);

/* Whether it has the name and type of a disk, as all that the scan finds should. */
bool smart_device_is_usual(const struct smart_device *device);

#endif
