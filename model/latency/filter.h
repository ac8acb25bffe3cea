/* The paper's false-positive filter: a slow verdict is dropped when the disk is seen to recover. */
#ifndef MODEL_LATENCY_FILTER_H
#define MODEL_LATENCY_FILTER_H

#include "model/latency/threshold.h"
#include "model/latency/window.h"

/* The paper says only "a certain proportion". This default holds until one is tuned.
 */
#define FILTER_FAST_SHARE 0.5

/* The shares that tuning tries. The last turns the filter off. */
#define FILTER_SHARES 6
extern const double filter_shares[FILTER_SHARES];

/*
 * The share of the last R/4 I/Os to complete that were fast, if the queue that each left behind is
 * shrinking; or else 0. The filter acts when that is above the model's share.
 */
double filter_recovery(const struct window *window, const struct threshold *threshold,
		       size_t history, int64_t now_ns);

#endif
