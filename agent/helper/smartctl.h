/* Runs smartctl as root, with no shell and with fixed options that only read. */
#ifndef AGENT_HELPER_SMARTCTL_H
#define AGENT_HELPER_SMARTCTL_H

#include <stdbool.h>

#include "base/error.h"

#define SMARTCTL_SECONDS 60

/* On root's PATH, or where Debian puts it. NULL if it is missing. Call it before dropping root. */
char *smartctl_find(void);

/*
 * An empty device is the scan. Refuses all but a disk's node and a type that the scan could give.
 */
int smartctl_check(const char *device, const char *type, struct error *err);

/*
 * In a child: becomes smartctl, writing to `output`. It dies at the time limit, or with the helper.
 */
_Noreturn void smartctl_exec(const char *program, const char *device, const char *type, int output);

#endif
