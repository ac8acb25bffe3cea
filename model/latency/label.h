/* The target: an I/O starts a slow run when it and the next k - 1 reads and writes are all slow. */
#ifndef MODEL_LATENCY_LABEL_H
#define MODEL_LATENCY_LABEL_H

#include "model/latency/threshold.h"

#define LABEL_MAX_RUN 64

/* Unknown: not a read or write, or its run is cut off by lost events, a failure or the end. */
enum label { LABEL_UNKNOWN = -1, LABEL_NO_RUN, LABEL_RUN };

/* Labels a stream. Zero it, and set `run_length`. */
struct labeller {
	size_t run_length;
	size_t since_gap, since_fast, slow_streak;
};

/* Takes the next I/O. If it is a read or write, returns the label of the one k - 1 before it. */
enum label labeller_push(struct labeller *labeller, const struct threshold *threshold,
			 const struct io *io);

/* A label for each row of the trace, to be freed. NULL if out of memory. */
int8_t *label_trace(struct trace trace, const struct threshold *threshold, size_t run_length);

#endif
