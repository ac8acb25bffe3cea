/*
 * A window as the numbers that the net reads: R steps, newest first, then values for the whole
 * disk. Times, sizes and counts are logarithms. Stored models depend on this order and meaning.
 */
#ifndef MODEL_LATENCY_NET_FEATURES_H
#define MODEL_LATENCY_NET_FEATURES_H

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

/* The parts of that, for the fused net and for other sets of features. */

void features_fill_disk(const struct window *window, int64_t now_ns, float *disk);

/* Only the first four of the disk's. */
void features_fill_paper(const struct window *window, float *disk);

/* Caps ages (in microseconds), so that a long idle time stays in the range seen in training. */
#define FEATURE_MAX 2e6F

/* It leaves 0 and 1 as they are, so flags can go through it too. */
static inline float feature_log(float value)
{
	return window_log(value < FEATURE_MAX ? value : FEATURE_MAX);
}

/* The steps, still to go through feature_log. */
static inline void features_fill_plain_steps(const struct window *window, size_t history,
					     int64_t now_ns, float *restrict step)
{
	static const struct window_completed no_completed;
	static const struct window_issued no_issued;

	for (size_t back = 0; back < history; back++, step += STEP_FEATURES) {
		const struct window_completed *completed = window_completed(window, back);
		const struct window_issued *issued = window_issued(window, back);

		step[STEP_COMPLETED_AGE] =
			completed ? (float)(now_ns - completed->end_ns) * 1e-3F : 0;
		step[STEP_ISSUED_AGE] = issued ? (float)(now_ns - issued->issue_ns) * 1e-3F : 0;
		completed = completed ? completed : &no_completed;
		issued = issued ? issued : &no_issued;
		step[STEP_LATENCY] = (float)completed->latency_ns * 1e-3F;
		step[STEP_PENDING_AT_ARRIVAL] = (float)completed->pending_at_issue;
		step[STEP_COMPLETED_BYTES] = (float)completed->bytes * 0x1p-10F;
		step[STEP_COMPLETED_WRITE] = completed->op == IO_WRITE;
		step[STEP_ISSUED_BYTES] =
			issued->op <= IO_WRITE ? (float)issued->bytes * 0x1p-10F : 0;
		step[STEP_ISSUED_WRITE] = issued->op != IO_READ;
		step[STEP_ISSUED_IN_FLIGHT] = issued->in_flight;
	}
}

#endif
