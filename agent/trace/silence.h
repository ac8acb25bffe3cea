/*
 * Tells a silent disk that is idle from one that does not answer. The events alone cannot: I/O may
 * be parked above the driver, or may have been issued before the tracing or while the ring was
 * full.
 */
#ifndef AGENT_TRACE_SILENCE_H
#define AGENT_TRACE_SILENCE_H

#include "agent/trace/stream.h"
#include "base/units.h"

/* Requests that the stream cannot time are hung once the disk has ended nothing for this long. */
#define SILENCE_HUNG_NS NS_PER_S

/* What other threads have learned from the kernel. Times are those at which they began to look. */
struct silence_evidence {
	const char *fault;  /* see controller_fault */
	int64_t audited_ns; /* the last audit */
	int64_t empty_ns;   /* the last time that the driver held no request */
	int64_t unseen_ns;  /* the last time that it held more than the stream knew of */
};

struct silence {
	bool needs_count;	  /* the driver has not been seen empty since events went unseen */
	bool in_doubt;		  /* so nothing in flight would not mean idle */
	bool has_fault;		  /* its controller is known to take no I/O */
	const char *unresponsive; /* NULL, the fault, or "hung" */
	int64_t since_ns;	  /* when it stopped answering */
	int64_t hung_ns;	  /* the least age of the hung requests; 0 if there are none */
};

/* Zero `silence` to start. `caught_up` is whether every event up to now has been read. */
void silence_update(struct silence *silence, const struct stream_counts *counts,
		    struct silence_evidence evidence, int64_t now_ns, bool caught_up);

#endif
