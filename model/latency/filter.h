/* The paper's false-positive filter: a slow verdict is dropped when the disk is seen to recover. */
#ifndef MODEL_LATENCY_FILTER_H
#define MODEL_LATENCY_FILTER_H

#include "model/latency/threshold.h"
#include "model/latency/window.h"

/* The paper leaves "a certain proportion" open. This one means most. */
#define FILTER_FAST_SHARE 0.5

/*
 * Whether, of the last R/4 I/Os to complete, more than `fast_share` were fast and the queue that
 * each left behind is shrinking. A share of 1 turns the filter off.
 */
bool filter_sees_recovery(const struct window *window, const struct threshold *threshold,
			  size_t history, double fast_share, int64_t now_ns);

#endif
