/* Sets or clears write-mostly on a member of an md RAID1 array. */
#ifndef AGENT_HELPER_MD_FLAG_H
#define AGENT_HELPER_MD_FLAG_H

#include <stdbool.h>

#include "base/error.h"

/* Reads the array afresh, and will not set the flag where md_refusal objects. */
int md_flag(const char *array_name, const char *member_name, bool set, struct error *err);

#endif
