/* Replays a trace as a reader would have seen it: an old snapshot, and current counters. */
#ifndef MODEL_LATENCY_NET_ESTIMATOR_H
#define MODEL_LATENCY_NET_ESTIMATOR_H

#include "model/latency/net/model.h"

/* A reader asks this long before its I/O is issued, and knows nothing of what happens between. */
#define ESTIMATE_LEAD_NS NS_PER_US

struct io_estimate {
	float usual_ns;		       /* for the I/O's direction and size, as known by then */
	float expected_ns, by_rule_ns; /* the same, for a model with no head */
	float inputs[HEAD_INPUTS];     /* for training the head, with... */
	const float *context;	       /* ...the net's state, until the next call */
	uint64_t completions;	       /* in its direction, which `usual_ns` rests on */
};

struct estimator;

/* The trace must outlive it. */
struct estimator *estimator_new(const struct latency_model *model, struct trace trace,
				struct error *err);
void estimator_free(struct estimator *estimator);

/*
 * For a read or write at that row, with the agent's part as of `age_ns` before its issue. Rows must
 * come in order. The agent's part never goes back in time, so it may be newer than asked for.
 */
int estimator_ask(struct estimator *estimator, size_t index, int64_t age_ns,
		  struct io_estimate *estimate, struct error *err);

#endif
