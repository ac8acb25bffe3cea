/* Reading sysfs. Paths are printf formats. */
#ifndef AGENT_DISK_SYSFS_H
#define AGENT_DISK_SYSFS_H

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DISK_NAME_BYTES 40 /* the kernel's limit is 32 */

/* An attribute with the white space round it removed. Empty if it cannot be read. */
struct sysfs_text {
	size_t length; /* a binary attribute may hold zero bytes */
	char text[4096];
};

PRINTF_LIKE(1) struct sysfs_text sysfs_read(const char *format, ...);
PRINTF_LIKE(1) uint64_t sysfs_number(const char *format, ...); /* 0 if it cannot be read */
PRINTF_LIKE(1) bool sysfs_exists(const char *format, ...);

/* Where a path leads once its links are followed. */
PRINTF_LIKE(1) struct sysfs_text sysfs_target(const char *format, ...);

/* Sorted matches, perhaps none. Release them with globfree. */
PRINTF_LIKE(1) glob_t sysfs_glob(const char *format, ...);

#endif
