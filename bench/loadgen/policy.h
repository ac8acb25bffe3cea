/* The ways of reading from two replicas that are compared. */
#ifndef BENCH_LOADGEN_POLICY_H
#define BENCH_LOADGEN_POLICY_H

#include <stdbool.h>

#include "client/blkcast.h"

#define REPLICAS 2

struct policy {
	const char *name;
	enum { CHOOSE_PRIMARY, CHOOSE_IN_TURN, CHOOSE_LEAST_OUTSTANDING, CHOOSE_BY_AGENT } choice;
	enum { HEDGE_NEVER, HEDGE_FIXED, HEDGE_BY_AGENT } hedging;
	bool rule_agent; /* it asks the agent that trains no net */
};

/* NULL if there is none of that name. */
const struct policy *policy_named(const char *name);

struct router {
	const struct policy *policy;
	const struct blkcast *client;
	struct blkcast_disk disks[REPLICAS];
	int64_t fixed_delay_ns;
	size_t outstanding[REPLICAS]; /* reads; kept by the caller */
	size_t turn;
};

size_t router_choose(struct router *router);

/* -1 for no hedge. */
int64_t router_hedge_delay_ns(const struct router *router, size_t first);

/* Returns `first` to send none after all. */
size_t router_hedge(const struct router *router, size_t first);

#endif
