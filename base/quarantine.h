/* Keeps a damaged file for a person to look at. */
#ifndef BASE_QUARANTINE_H
#define BASE_QUARANTINE_H

#include <limits.h>

#define ASIDE_BYTES (NAME_MAX + 16)

/* Renames it NAME.bad1, or the next that is free, and never over another. Sets errno on failure. */
int set_aside(const char *name, char aside[ASIDE_BYTES]);

#endif
