/*
 * Reads a BPF ring buffer through its memory map. libbpf's reader will not do: it calls bpf(),
 * which kernels before 5.19 refuse to an unprivileged process, and it cannot hold a record back.
 */
#ifndef AGENT_TRACE_RING_H
#define AGENT_TRACE_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "bpf/event.h"

struct ring {
	int fd;
	size_t bytes, page_bytes;
	unsigned long position;
	unsigned long *consumer;
	const unsigned long *producer;
};

/* Takes over the descriptor, whatever the result. ring_close is safe after a failure. */
int ring_open(struct ring *ring, int fd, size_t bytes, struct error *err);
void ring_close(struct ring *ring);

/*
 * Copies out up to `most` events, and returns how many. The last is not yet given back to the
 * kernel, which therefore sees no need to wake anyone for the next.
 */
size_t ring_read(struct ring *ring, struct event *events, size_t most);

/* Gives it back, so that the next event makes `fd` readable. */
void ring_arm(struct ring *ring);

#endif
