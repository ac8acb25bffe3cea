#include "agent/trace/ring.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RECORD_BYTES (BPF_RINGBUF_HDR_SZ + sizeof(struct event))

_Static_assert((RECORD_BYTES & (RECORD_BYTES - 1)) == 0, "no record may wrap round the ring's end");

int ring_open(struct ring *ring, int fd, size_t bytes, struct error *err)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *producer = mmap(NULL, page + bytes, PROT_READ, MAP_SHARED, fd, (off_t)page);

	*ring = (struct ring){
		.fd = fd,
		.bytes = bytes,
		.page_bytes = page,
		.consumer = consumer == MAP_FAILED ? NULL : consumer,
		.producer = producer == MAP_FAILED ? NULL : producer,
	};
	return ring->consumer && ring->producer ? 0 : fail(err, "cannot map a ring buffer: %m");
}

void ring_close(struct ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, ring->page_bytes);
	if (ring->producer)
		munmap((void *)ring->producer, ring->page_bytes + ring->bytes);
	if (ring->bytes)
		close(ring->fd);
}

size_t ring_read(struct ring *ring, struct event *events, size_t most)
{
	const char *data = (const char *)ring->producer + ring->page_bytes;
	unsigned long end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
	size_t count = 0;

	for (; count < most && ring->position != end; ring->position += RECORD_BYTES) {
		const char *record = data + (ring->position & (ring->bytes - 1));

		if (__atomic_load_n((const __u32 *)(const void *)record, __ATOMIC_ACQUIRE) &
		    BPF_RINGBUF_BUSY_BIT)
			break;
		memcpy(&events[count++], record + BPF_RINGBUF_HDR_SZ, sizeof(*events));
	}
	if (count)
		__atomic_store_n(ring->consumer, ring->position - RECORD_BYTES, __ATOMIC_RELEASE);
	return count;
}

void ring_arm(struct ring *ring)
{
	__atomic_store_n(ring->consumer, ring->position, __ATOMIC_SEQ_CST);
}
