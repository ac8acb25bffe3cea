#include "bench/loadgen/policy.h"

#include <string.h>

#include "base/units.h"

static const struct policy policies[] = {
	{"primary", CHOOSE_PRIMARY},
	{"in-turn", CHOOSE_IN_TURN},
	{"least-outstanding", CHOOSE_LEAST_OUTSTANDING},
	{"hedge", CHOOSE_PRIMARY, HEDGE_FIXED},
	{"blkcast-rule", CHOOSE_BY_AGENT, HEDGE_NEVER, true},
	{"blkcast", CHOOSE_BY_AGENT},
	{"blkcast+hedge", CHOOSE_BY_AGENT, HEDGE_BY_AGENT},
};

const struct policy *policy_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(policies); i++)
		if (strcmp(policies[i].name, name) == 0)
			return &policies[i];
	return NULL;
}

size_t router_choose(struct router *router)
{
	switch (router->policy->choice) {
	case CHOOSE_PRIMARY:
		break;
	case CHOOSE_IN_TURN:
		return router->turn++ % REPLICAS;
	case CHOOSE_LEAST_OUTSTANDING:
		return router->outstanding[1] < router->outstanding[0];
	case CHOOSE_BY_AGENT:
		return blkcast_pick(router->client, router->disks, REPLICAS, 0);
	}
	return 0;
}

int64_t router_hedge_delay_ns(const struct router *router, size_t first)
{
	if (router->policy->hedging == HEDGE_BY_AGENT)
		return blkcast_hedge_delay_ns(router->client, router->disks[first]);
	return router->policy->hedging == HEDGE_FIXED ? router->fixed_delay_ns : -1;
}

size_t router_hedge(const struct router *router, size_t first)
{
	if (router->policy->hedging == HEDGE_BY_AGENT)
		return blkcast_pick_hedge(router->client, router->disks, REPLICAS, first);
	return (first + 1) % REPLICAS;
}
