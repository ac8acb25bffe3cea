/* Cuts one disk's ledger into slices, and passes them from the tracer to one other thread. */
#ifndef AGENT_TRACE_SLICER_H
#define AGENT_TRACE_SLICER_H

#include "agent/trace/queue.h"
#include "agent/trace/silence.h"

/* Three seconds of slices, or over one of the very largest. Only what is used takes memory. */
#define SLICER_QUEUE 64
#define SLICER_BYTES (512 << 10)

struct slicer {
	struct stream *stream;
	struct queue queue; /* of places in `bytes` */
	char *bytes;
	size_t used_to;
	uint64_t lost;	/* the stream's count when the slice began */
	bool resetting; /* at some time in the slice */
	bool overdue;
	_Atomic float prices[sizeof(struct prices) / sizeof(float)];
};

/* Returns false if out of memory. */
bool slicer_init(struct slicer *slicer, struct stream *stream);
void slicer_free(struct slicer *slicer);

/*
 * For the tracer, when the stream has had every event before `now_ns`: closes the slice if it is
 * due. While the queue is full the slice stays open, so that no I/O goes uncounted. It is then
 * marked as a gap, because it no longer says when things happened.
 */
void slicer_advance(struct slicer *slicer, int64_t now_ns, const struct silence *silence);

/* For the other thread. A slice stays valid, and stays the next, until it is dropped. */
const struct slice *slicer_next(const struct slicer *slicer);
void slicer_drop(struct slicer *slicer);

/* They hold from the next slice on. */
void slicer_set_prices(struct slicer *slicer, const struct prices *prices);

#endif
