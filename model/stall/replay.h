/* Finds the stalls in a trace, through the same ledger, account and finder as the agent. */
#ifndef MODEL_STALL_REPLAY_H
#define MODEL_STALL_REPLAY_H

#include "base/error.h"
#include "model/stall/stall.h"

struct stall_list {
	struct stall *stalls; /* in the order of time; to be freed */
	size_t count;
};

/* Returns false if out of memory. */
bool stall_list_add(struct stall_list *list, const struct stall *stall);

/* A stall that lasts to the end of the trace is listed as open. See STALL_LIMIT_NS. */
int stalls_of_trace(struct stall_list *list, struct trace trace, struct owner_source owners,
		    int64_t limit_ns, struct error *err);

#endif
