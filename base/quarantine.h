/* Keeps a damaged file for a person to look at. */
#ifndef BASE_QUARANTINE_H
#define BASE_QUARANTINE_H

#include <limits.h>

#define QUARANTINE_NAME_BYTES (NAME_MAX + 16)

/* Renames it to the first unused name of NAME.bad1, NAME.bad2 and so on. Sets errno on failure. */
int quarantine_file(const char *name, char new_name[QUARANTINE_NAME_BYTES]);

#endif
