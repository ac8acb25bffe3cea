#include "model/latency/filter.h"

#define HISTORY_PER_FILTER_STEP 4 /* the paper's R_h = R / 4 */

const double filter_shares[FILTER_SHARES] = {0.1, 0.3, FILTER_FAST_SHARE, 0.7, 0.9, 1};

/*
 * A disk that has stopped completes nothing, so its last completions would show a recovery for as
 * long as the stall lasts. They stop counting once a whole threshold has passed with I/O waiting.
 */
static bool has_stopped(const struct window *window, const struct threshold *threshold,
			int64_t now_ns)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);

	if (!oldest)
		return false;
	int64_t since_ns = now_ns - threshold_for(threshold, oldest->op, oldest->bytes);
	return oldest->issue_ns < since_ns && window_completed(window, 0)->end_ns < since_ns;
}

double filter_recovery(const struct window *window, const struct threshold *threshold,
		       size_t history, int64_t now_ns)
{
	int64_t count = (int64_t)history / HISTORY_PER_FILTER_STEP, fast = 0, slope = 0;

	/* A trend needs two points. */
	if (count < 2)
		count = 2;
	if (window->past.completions < (uint64_t)count || has_stopped(window, threshold, now_ns))
		return 0;
	for (int64_t back = 0; back < count; back++) {
		const struct window_completed *io = window_completed(window, (size_t)back);

		fast += io->latency_ns <= threshold_for(threshold, io->op, io->bytes);
		/* The least-squares slope of the queue's length, less a positive factor. */
		slope += (count - 1 - 2 * back) * io->pending_at_end;
	}
	return slope < 0 ? (double)fast / (double)count : 0;
}
