/* Borrowing large rings, with the real probes. */
#include <pthread.h>

#include "base/clock.h"
#include "tests/agent/live.h"

TestSuite(live_rings, .init = enter_scratch, .fini = stop_tracing, .timeout = 120);

static struct ring_pool pool;

static void open_borrowing_ring(struct ring *ring, uint32_t own_bytes)
{
	struct error err;

	start_helper((struct helper_settings){own_bytes, .large_ring_bytes = 8 * own_bytes});
	ring_pool_init(&pool, &helper);
	assert_ok(ring_open(ring, &helper, &pool, &err));
	assert_ok(helper_route(&helper, ring->index, &paths, &err));
}

/* Returns how many large rings there are then. */
static size_t supply_for(size_t disks)
{
	struct error err;
	size_t count = 0;

	for (int result; (result = ring_pool_supply(&pool, disks, &err));)
		assert_ok(result);
	for (size_t number = 0; number < MAX_LARGE_RINGS; number++)
		count += pool.slots[number] != NULL;
	return count;
}

/* Each read's size tells its place in the series. */
struct series {
	pthread_t thread;
	_Atomic pid_t tid;
	atomic_size_t made, seen, out_of_order;
	atomic_bool stop;
};

static size_t bytes_at(size_t place)
{
	return 512 * (1 + place % 7);
}

static void make_reads(struct series *series, size_t count)
{
	_Alignas(4096) char block[4096];
	int disk = open(device, O_RDONLY | O_DIRECT);

	series->tid = gettid();
	while (count-- && pread(disk, block, bytes_at(series->made++), 0) > 0)
		;
	close(disk);
}

static void check_events(struct ring *ring, struct series *all, size_t series_count)
{
	struct event events[100];

	for (size_t count; (count = ring_read(ring, events, COUNT_OF(events)));)
		for (const struct event *event = events; event < events + count; event++)
			for (struct series *series = all; series < all + series_count; series++)
				if (event->kind == EVENT_ISSUE && event->tid == series->tid)
					series->out_of_order +=
						event->bytes != bytes_at(series->seen++);
}

Test(live_rings, a_ring_that_nobody_reads_borrows_a_spare_and_loses_events_only_without_one)
{
	struct series series = {0};
	struct ring ring;

	open_borrowing_ring(&ring, 1 << 16);
	size_t own_ios = ring.slot_count / 2;
	for (int round = 0; round < 2; round++) {
		cr_assert_eq(supply_for(1), 1);
		make_reads(&series, 7 * own_ios);
		ring_want_large(&ring, false);
		check_events(&ring, &series, 1);
		cr_assert(series.seen == series.made && !series.out_of_order);
		cr_assert(ring_number(ring.cursor) && ring_lost_events(&ring) == 0);
		/* It stays while an event is waiting in it. */
		make_reads(&series, 1);
		ring_want_large(&ring, false);
		cr_assert_neq(ring_number(ring.cursor), 0);
		check_events(&ring, &series, 1);
		ring_want_large(&ring, false);
		cr_assert_eq(ring_number(ring.cursor), 0);
	}
	make_reads(&series, own_ios);
	uint64_t lost_in_own = ring_lost_events(&ring);
	cr_assert_gt(lost_in_own, 0);
	check_events(&ring, &series, 1);

	cr_assert_eq(supply_for(1), 1);
	make_reads(&series, 9 * own_ios);
	uint64_t lost = ring_lost_events(&ring);
	cr_assert(lost > lost_in_own && lost - lost_in_own < 3 * own_ios);
	check_events(&ring, &series, 1);
	make_reads(&series, own_ios);
	cr_assert_eq(ring_lost_events(&ring), lost);

	ring_close(&ring);
	cr_assert_eq(supply_for(32), 4);
	cr_assert_eq(supply_for(0), 0);
}

/* It waits for the reader, so that no ring fills however the threads are scheduled. */
static void *keep_reading(void *context)
{
	struct series *series = context;

	while (!series->stop)
		if (series->made - series->seen < 2000)
			make_reads(series, 100);
		else
			usleep(100);
	return NULL;
}

Test(live_rings, events_stay_in_order_while_the_head_moves_between_rings)
{
	struct series all[3] = {0};
	struct ring ring;

	open_borrowing_ring(&ring, 1 << 19);
	for (size_t i = 0; i < COUNT_OF(all); i++)
		cr_assert_eq(pthread_create(&all[i].thread, NULL, keep_reading, &all[i]), 0);
	for (unsigned move = 0; move < 60; move++) {
		bool large = move % 2 == 0;

		if (large)
			supply_for(1);
		while ((ring_number(ring.cursor) != 0) != large) {
			check_events(&ring, all, COUNT_OF(all));
			ring_want_large(&ring, large);
		}
		usleep(1000);
	}
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		all[i].stop = true;
		pthread_join(all[i].thread, NULL);
	}
	check_events(&ring, all, COUNT_OF(all));
	for (size_t i = 0; i < COUNT_OF(all); i++)
		cr_assert(all[i].seen == all[i].made && all[i].made && !all[i].out_of_order);
	cr_assert_eq(ring_lost_events(&ring), 0);
	ring_close(&ring);
}
