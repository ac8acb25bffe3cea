#include "model/trace/owner.h"

#include <stdio.h>
#include <string.h>

const char *owner_kind_name(enum owner_kind kind)
{
	static const char *const names[] = {"unknown", "process", "kernel", "writeback"};

	return names[kind];
}

struct owner_unit owner_unit(const struct owner *owner)
{
	const char *last = strrchr(owner->cgroup, '/'), *type = last ? strrchr(last, '.') : NULL;
	struct owner_unit unit = {""};

	if (type && strcmp(type, ".service") == 0)
		snprintf(unit.text, sizeof(unit.text), "%s", last + 1);
	return unit;
}
