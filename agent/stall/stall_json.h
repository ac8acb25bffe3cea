/* A stall as it is stored and shown. docs/stalls.md lists the fields. */
#ifndef AGENT_STALL_STALL_JSON_H
#define AGENT_STALL_STALL_JSON_H

#include "base/json.h"
#include "model/stall/stall.h"

struct stall_setting {
	const char *name, *id;	/* the disk's; `id` may be NULL */
	json_object *mounts;	/* an array, which is copied; or NULL */
	int64_t wall_offset_ns; /* from the stall's clock to the wall clock; 0 if not known */
	json_object *osds;	/* like `mounts` */
};

json_object *stall_json(const struct stall *stall, const struct stall_setting *setting);

/* For a stall whose end was not seen. */
void stall_json_cut_short(json_object *stall, const char *why);

#endif
