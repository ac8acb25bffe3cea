#include "agent/trace/ring_pool.h"

#include <sys/mman.h>
#include <unistd.h>

/* So the spares add a quarter of a megabyte to each further disk. */
#define LEAST_SPARES 2
#define DISKS_A_SPARE 16

void ring_pool_init(struct ring_pool *pool, const struct helper *helper)
{
	*pool = (struct ring_pool){helper, PTHREAD_MUTEX_INITIALIZER};
}

static void unmap(struct ring_pool *pool, uint32_t number)
{
	const struct ring_slot *slots = atomic_exchange(&pool->slots[number], NULL);

	if (slots)
		munmap((void *)slots, pool->helper->large_ring_bytes);
}

void ring_pool_free(struct ring_pool *pool)
{
	for (uint32_t number = 0; number < MAX_LARGE_RINGS; number++)
		unmap(pool, number);
}

/* One for each disk that is waiting for one, and some for all the others that have none. */
static size_t spares_needed(const struct ring_pool *pool, size_t disks)
{
	size_t served = 0, waiting = 0, reserve = LEAST_SPARES + disks / DISKS_A_SPARE;

	for (size_t i = 0; i < MAX_RINGS; i++) {
		const struct ring_state *state = &pool->helper->ring_states[i];

		if (__atomic_load_n(&state->borrowing, __ATOMIC_RELAXED))
			served++;
		else if (__atomic_load_n(&state->wants_large, __ATOMIC_RELAXED))
			waiting++;
	}
	size_t others = disks > served + waiting ? disks - served - waiting : 0;
	return waiting + (others < reserve ? others : reserve);
}

static int add_spare(struct ring_pool *pool, struct error *err)
{
	struct ring_spares *spares = pool->helper->ring_spares;
	uint32_t number;
	int fd = helper_open_large_ring(pool->helper, &number, err);

	if (fd < 0)
		return -1;
	void *slots = mmap(NULL, pool->helper->large_ring_bytes, PROT_READ, MAP_SHARED, fd, 0);
	if (slots == MAP_FAILED) {
		error_format(err, "cannot map a ring buffer: %m");
		ring_pool_return(pool, number);
	} else {
		pool->slots[number] = slots;
		spares->numbers[spares->made % MAX_LARGE_RINGS] = (uint16_t)number;
		__atomic_store_n(&spares->made, spares->made + 1, __ATOMIC_RELEASE);
	}
	close(fd);
	return slots == MAP_FAILED ? -1 : 0;
}

static int free_one_returned(struct ring_pool *pool, struct error *err)
{
	for (uint32_t number = 0; number < MAX_LARGE_RINGS; number++) {
		if (!pool->returned[number])
			continue;
		pool->returned[number] = false;
		unmap(pool, number);
		return helper_close_large_ring(pool->helper, number, err) < 0 ? -1 : 1;
	}
	return 0;
}

static int take_step(struct ring_pool *pool, size_t disks, struct error *err)
{
	struct ring_spares *spares = pool->helper->ring_spares;
	size_t needed = spares_needed(pool, disks);
	__u64 taken = __atomic_load_n(&spares->taken, __ATOMIC_ACQUIRE);

	if (spares->made - taken < needed) {
		/* Making one comes first, unless there is no memory for it. */
		struct error ignored;

		if (add_spare(pool, err) == 0)
			return 1;
		free_one_returned(pool, &ignored);
		return -1;
	}
	/* One too many is taken as a probe would take it. */
	if (spares->made - taken > needed &&
	    __sync_bool_compare_and_swap(&spares->taken, taken, taken + 1))
		ring_pool_return(pool, spares->numbers[taken % MAX_LARGE_RINGS]);
	return free_one_returned(pool, err);
}

int ring_pool_supply(struct ring_pool *pool, size_t disks, struct error *err)
{
	if (!pool->helper->large_ring_bytes)
		return 0;
	pthread_mutex_lock(&pool->lock);
	int result = take_step(pool, disks, err);
	pthread_mutex_unlock(&pool->lock);
	return result;
}
