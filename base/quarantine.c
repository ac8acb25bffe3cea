#include "base/quarantine.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_COPIES 1000

int quarantine_file(const char *name, char new_name[QUARANTINE_NAME_BYTES])
{
	for (int i = 1; i <= MAX_COPIES; i++) {
		snprintf(new_name, QUARANTINE_NAME_BYTES, "%s.bad%d", name, i);
		if (access(new_name, F_OK) < 0)
			return rename(name, new_name);
	}
	errno = EEXIST;
	return -1;
}
