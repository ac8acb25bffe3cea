#include "model/trace/owner.h"

#include <stdio.h>
#include <string.h>

struct owner_unit owner_unit(const struct owner *owner)
{
	const char *last = strrchr(owner->cgroup, '/'), *type = last ? strrchr(last, '.') : NULL;
	struct owner_unit unit = {""};

	if (type && strcmp(type, ".service") == 0)
		snprintf(unit.text, sizeof(unit.text), "%s", last + 1);
	return unit;
}
