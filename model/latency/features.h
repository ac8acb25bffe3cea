/*
 * A window as the numbers that the net reads: R steps, newest first, then values for the whole
 * disk. Times, sizes and counts are logarithms. Stored models depend on this order and meaning.
 */
#ifndef MODEL_LATENCY_FEATURES_H
#define MODEL_LATENCY_FEATURES_H

#include "model/latency/window.h"

enum step_feature {
	/* The i-th last read or write to complete. The first two are the paper's. */
	STEP_LATENCY,
	STEP_PENDING_AT_ARRIVAL,
	STEP_COMPLETED_AGE,
	STEP_COMPLETED_BYTES,
	STEP_COMPLETED_WRITE,
	/* The i-th last request to be issued. */
	STEP_ISSUED_AGE,
	STEP_ISSUED_BYTES,
	STEP_ISSUED_WRITE,
	STEP_ISSUED_IN_FLIGHT,
	STEP_FEATURES,
};

#define RATE_SPANS 2

enum disk_feature {
	/* The paper's. */
	DISK_PENDING,
	DISK_SPACE_USED,
	DISK_SPACE_KNOWN,
	DISK_THREADS,
	/* What is in flight, which still moves when a stalled disk completes nothing. */
	DISK_OLDEST_AGE,
	DISK_SINCE_COMPLETION,
	DISK_PENDING_BYTES,
	DISK_PENDING_WRITE_BYTES,
	DISK_PENDING_WRITES,
	DISK_PENDING_OTHERS,
	DISK_OLDEST_OTHER_AGE,
	/* Further back than R. */
	DISK_BUSY_AGE,
	DISK_BUSY_IOS,
	DISK_BURST_AGE,
	DISK_BURST_IOS,
	DISK_BURST_WRITE_BYTES,
	DISK_MEAN_LATENCY,
	DISK_RATES = DISK_MEAN_LATENCY + WINDOW_AVERAGES, /* I/Os, read and write bytes, a span */
	DISK_FEATURES = DISK_RATES + 3 * RATE_SPANS,
};

#define FEATURES_MAX (WINDOW_DEPTH * STEP_FEATURES + DISK_FEATURES)

static inline size_t features_count(size_t history)
{
	return history * STEP_FEATURES + DISK_FEATURES;
}

/* `now_ns` must not be before the window's last event. */
void features_fill(const struct window *window, size_t history, int64_t now_ns, float *features);

#endif
