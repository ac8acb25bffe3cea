/*
 * The large rings, of which a disk borrows one while it is busy; see bpf/ring.h. A few are always
 * spare, so that a probe finds one without waiting for the agent. None is lent twice, since a ring
 * must start as zeroes.
 */
#ifndef AGENT_TRACE_RING_POOL_H
#define AGENT_TRACE_RING_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "agent/core/helper_client.h"

/* Unless --ring-size gives every disk a ring of one size. */
#define SMALL_RING_BYTES (512 << 10)
#define LARGE_RING_BYTES (4 << 20)

struct ring_pool {
	const struct helper *helper;
	pthread_mutex_t lock;					  /* for those who supply it */
	_Atomic(const struct ring_slot *) slots[MAX_LARGE_RINGS]; /* by number */
	atomic_bool returned[MAX_LARGE_RINGS];
};

void ring_pool_init(struct ring_pool *pool, const struct helper *helper);

/* Only unmaps them, as the rings go with the helper. It is safe on one that is zeroed. */
void ring_pool_free(struct ring_pool *pool);

/*
 * Takes one step towards the spares that so many disks need: makes a ring, or frees one. That waits
 * for the helper. Returns 1 after a step, and 0 if there was nothing to do.
 */
int ring_pool_supply(struct ring_pool *pool, size_t disks, struct error *err);

/* No probe may still write to it. For any thread, the tracer too. */
static inline void ring_pool_return(struct ring_pool *pool, uint32_t number)
{
	pool->returned[number] = true;
}

#endif
