/* The commands' side of agent/serve/orders.h. */
#ifndef TOOLS_ORDER_H
#define TOOLS_ORDER_H

#include "base/json.h"
#include "tools/options.h"

/*
 * A request, for the caller to add to. The agent follows no link and knows no array or volume by
 * name, so a block device is first turned into the disks beneath it, by an `enum stack_walk`.
 */
json_object *order_new(const char *kind, const struct text_list *disks, unsigned walk);

/*
 * Takes over the request, and returns the answer, or NULL if it was refused. For an order that
 * changes something, `unstored` is then empty, or says why the change may not outlast a restart.
 */
json_object *order_send(const char *run_dir, json_object *request, struct error *unstored,
			struct error *err);

#endif
