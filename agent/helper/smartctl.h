/*
 * Runs smartctl as root, with no shell and with fixed options that only read. The agent picks a
 * device, but only from those that smartctl's last scan found or that the operator named.
 */
#ifndef AGENT_HELPER_SMARTCTL_H
#define AGENT_HELPER_SMARTCTL_H

#include "agent/helper/smart_device.h"

#define SMARTCTL_SECONDS 60

struct smartctl {
	char *program;	    /* NULL if it is missing or not wanted */
	char *const *named; /* for smart_device_parse; it ends in NULL, or is NULL */
	int scan;	    /* the helper's own copy of the last scan, or -1 */
};

/* On root's PATH, or where Debian puts it. NULL if it is missing. Call it before dropping root. */
char *smartctl_find(void);

/* Call it before each smartctl_exec, which must not follow a failure. No device means the scan. */
int smartctl_prepare(struct smartctl *smartctl, const char *device, const char *type,
		     struct error *err);

/* In a child: runs smartctl, writing to `output`. It dies at the time limit, or with the helper. */
_Noreturn void smartctl_exec(const struct smartctl *smartctl, const char *device, const char *type,
			     int output);

#endif
