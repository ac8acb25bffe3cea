#include "base/quarantine.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define MOST 1000

int set_aside(const char *name, char aside[ASIDE_BYTES])
{
	for (int i = 1; i <= MOST; i++) {
		snprintf(aside, ASIDE_BYTES, "%s.bad%d", name, i);
		if (access(aside, F_OK) < 0)
			return rename(name, aside);
	}
	errno = EEXIST;
	return -1;
}
