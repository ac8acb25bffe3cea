/* The owners that a trace file names, numbered from 1 as they are first met. */
#ifndef MODEL_TRACE_OWNER_LIST_H
#define MODEL_TRACE_OWNER_LIST_H

#include "base/error.h"
#include "model/trace/io.h"
#include "model/trace/owner.h"

#define OWNER_LIST_MAX 100000 /* later ones are unknown */

/* What one row says of its owner. The texts may be anything, and are "" where it says nothing. */
struct owner_mention {
	uint32_t id; /* the file's own number for it; with 0 it is known by the rest */
	enum owner_kind kind;
	const char *name, *cgroup;
};

/* Makes `*list` if it is NULL. `*number` is 0 if the row says nothing. */
int owner_list_add(struct owner_list **list, struct owner_mention mention, uint32_t *number,
		   struct error *err);
void owner_list_free(struct owner_list *list);

/* `list` may be NULL. */
struct owner_source owner_list_source(const struct owner_list *list);

#endif
