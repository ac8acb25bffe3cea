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

int ring_open(struct ring *ring, const struct helper *helper, struct error *err)
{
	*ring = (struct ring){.slot_count = helper->ring_bytes / sizeof(struct ring_slot),
			      .doorbell = -1};
	int fd = helper_open_ring(helper, &ring->index, err);
	if (fd < 0)
		return -1;
	ring->helper = helper;
	ring->state = &helper->ring_states[ring->index];
	ring->slots = map(fd, helper->ring_bytes, PROT_READ, 0);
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

	if (!ring->helper)
		return;
	helper_close_ring(ring->helper, ring->index, &ignored);
	if (ring->slots)
		munmap((void *)ring->slots, ring->slot_count * sizeof(struct ring_slot));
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
	const struct ring_slot *slot = &ring->slots[ring->position & (ring->slot_count - 1)];
	union ring_event read;
	uint64_t missing = 0;

	for (int word = 0; word < RING_WORDS; word++) {
		read.words[word] = __atomic_load_n(&slot->words[word], __ATOMIC_RELAXED) ^
				   ring_lap_mark(ring->position, ring->slot_count, word);
		missing |= read.words[word] & RING_LAP_BIT(word);
	}
	*event = read.event;
	return !missing;
}

size_t ring_read(struct ring *ring, struct event *events, size_t most)
{
	struct ring_state *state = ring->state;
	size_t count = 0;

	for (; count < most && read_event(ring, &events[count]); ring->position++)
		count++;
	/* Callers then read what a probe wrote before its event: an owner's text, or a loss. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (count)
		__atomic_store_n(&state->tail, ring->position, __ATOMIC_RELEASE);
	if (__atomic_load_n(&state->full, __ATOMIC_ACQUIRE) &&
	    __atomic_load_n(&state->head, __ATOMIC_RELAXED) - ring->position <
		    ring_limit(ring->slot_count))
		__atomic_store_n(&state->full, 0, __ATOMIC_RELEASE);
	return count;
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
	return __atomic_load_n(&ring->state->head, __ATOMIC_SEQ_CST) == ring->position;
}
