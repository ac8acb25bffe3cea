#include "agent/trace/ring.h"

#include <sys/mman.h>
#include <unistd.h>

_Static_assert(sizeof(struct event) == RING_WORDS * sizeof(__u64), "an event fills its words");

static void *map(int fd, size_t bytes, int protection, size_t offset)
{
	void *place = mmap(NULL, bytes, protection, MAP_SHARED, fd, (off_t)offset);

	return place == MAP_FAILED ? NULL : place;
}

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t slots_at(const struct ring *ring, uint64_t cursor)
{
	return (ring_number(cursor) ? ring->helper->large_ring_bytes : ring->helper->ring_bytes) /
	       sizeof(struct ring_slot);
}

static __u64 *tail_at(const struct ring *ring, uint64_t cursor)
{
	return &ring->state->tails[ring_number(cursor) != 0];
}

static void read_from(struct ring *ring, uint64_t cursor)
{
	ring->slots =
		ring_number(cursor) ? ring->pool->slots[ring_number(cursor)] : ring->own_slots;
	ring->slot_count = slots_at(ring, cursor);
	ring->cursor = cursor;
}

int ring_open(struct ring *ring, const struct helper *helper, struct ring_pool *pool,
	      struct error *err)
{
	*ring = (struct ring){.pool = pool, .doorbell = -1};
	int fd = helper_open_ring(helper, &ring->index, err);
	if (fd < 0)
		return -1;
	ring->helper = helper;
	ring->state = &helper->ring_states[ring->index];
	ring->own_slots = map(fd, helper->ring_bytes, PROT_READ, 0);
	read_from(ring, 0);
	close(fd);
	ring->doorbell = helper_open_doorbell(helper, ring->index, err);
	if (ring->doorbell < 0)
		return -1;
	/* libbpf's reader calls bpf(), which kernels before 5.19 refuse to an unprivileged process.
	 */
	ring->rings_heard = map(ring->doorbell, page_bytes(), PROT_READ | PROT_WRITE, 0);
	ring->rings_made = map(ring->doorbell, page_bytes(), PROT_READ, page_bytes());
	return ring->slots && ring->rings_heard && ring->rings_made
		       ? 0
		       : fail(err, "cannot map a ring buffer: %m");
}

void ring_close(struct ring *ring)
{
	struct error ignored; /* it fails only if the helper has died, and the ring with it */
	uint32_t large;

	if (!ring->helper)
		return;
	if (helper_close_ring(ring->helper, ring->index, &large, &ignored) == 0 && large)
		ring_pool_return(ring->pool, large);
	if (ring->own_slots)
		munmap((void *)ring->own_slots, ring->helper->ring_bytes);
	if (ring->rings_heard)
		munmap(ring->rings_heard, page_bytes());
	if (ring->rings_made)
		munmap((void *)ring->rings_made, page_bytes());
	if (ring->doorbell >= 0)
		close(ring->doorbell);
}

/* Returns false if the next event is not all there yet. */
static bool read_event(const struct ring *ring, struct event *event)
{
	uint64_t position = ring_position(ring->cursor);
	const struct ring_slot *slot = &ring->slots[position & (ring->slot_count - 1)];
	union ring_event read;
	uint64_t missing = 0;

	for (int word = 0; word < RING_WORDS; word++) {
		read.words[word] = __atomic_load_n(&slot->words[word], __ATOMIC_RELAXED) ^
				   ring_lap_mark(position, ring->slot_count, word);
		missing |= read.words[word] & RING_LAP_BIT(word);
	}
	*event = read.event;
	return !missing;
}

static size_t read_events(struct ring *ring, struct event *events, size_t most)
{
	size_t count = 0;

	for (; count < most && read_event(ring, &events[count]); ring->cursor += RING_STEP)
		count++;
	/* Callers then read what a probe wrote before its event: an owner's text, or a loss. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (count)
		__atomic_store_n(tail_at(ring, ring->cursor), ring->cursor, __ATOMIC_RELEASE);
	return count;
}

/* Returns false unless the head went to a large ring at just this point. */
static bool follow_head(struct ring *ring)
{
	uint64_t moved = __atomic_load_n(&ring->state->moved, __ATOMIC_ACQUIRE);

	if (!moved || moved - ring_number(moved) != ring->cursor)
		return false;
	__atomic_store_n(&ring->state->moved, 0, __ATOMIC_RELAXED);
	read_from(ring, ring_number(moved));
	return true;
}

static bool has_room(const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->state->head, __ATOMIC_RELAXED);

	return ring_position(head - *tail_at(ring, head)) < ring_limit(slots_at(ring, head));
}

size_t ring_read(struct ring *ring, struct event *events, size_t most)
{
	size_t count = read_events(ring, events, most);

	if (count < most && follow_head(ring))
		count += read_events(ring, events + count, most - count);
	if (__atomic_load_n(&ring->state->full, __ATOMIC_ACQUIRE) && has_room(ring))
		__atomic_store_n(&ring->state->full, 0, __ATOMIC_RELEASE);
	return count;
}

void ring_want_large(struct ring *ring, bool wanted)
{
	struct ring_state *state = ring->state;
	uint32_t number = ring_number(ring->cursor);

	if (state->wants_large != wanted)
		__atomic_store_n(&state->wants_large, wanted, __ATOMIC_RELAXED);
	/* If the head is still here, every place that a probe took has been filled and read. */
	if (wanted || !number ||
	    !__sync_bool_compare_and_swap(&state->head, ring->cursor, state->tails[0]))
		return;
	read_from(ring, state->tails[0]);
	__atomic_store_n(&state->tails[1], 0, __ATOMIC_RELAXED);
	__atomic_store_n(&state->borrowing, 0, __ATOMIC_RELEASE);
	ring_pool_return(ring->pool, number);
}

uint64_t ring_lost_events(const struct ring *ring)
{
	return __atomic_load_n(&ring->state->lost_events, __ATOMIC_ACQUIRE);
}

uint64_t ring_lost_issue(const struct ring *ring)
{
	return __atomic_load_n(&ring->state->lost_issue, __ATOMIC_ACQUIRE);
}

/* A probe adds to the head and then reads the flag, so one side or the other sees the event. */
bool ring_arm(struct ring *ring)
{
	__atomic_store_n(ring->rings_heard, __atomic_load_n(ring->rings_made, __ATOMIC_ACQUIRE),
			 __ATOMIC_RELEASE);
	__atomic_store_n(&ring->state->asleep, 1, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&ring->state->head, __ATOMIC_SEQ_CST) == ring->cursor;
}
