/* Times verdicts on windows that change as they do in use, by replaying a trace around them. */
#ifndef BENCH_VERDICT_TIME_H
#define BENCH_VERDICT_TIME_H

#include <stdlib.h>

#include "base/clock.h"
#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"

static inline void visit_idly(void *context, size_t index, const struct window *window,
			      int64_t now_ns)
{
}

static inline void visit_with_forecaster(void *forecaster, size_t index,
					 const struct window *window, int64_t now_ns)
{
	forecaster_ask(forecaster, window, now_ns);
}

/* The nanoseconds that `visit` adds to each read and write of the replay. */
static inline double verdict_time_ns(struct trace trace, replay_visit_fn *visit, void *context)
{
	int64_t start_ns = clock_now_ns();
	size_t visits = 0;
	struct error err;

	if (replay_each(trace, 0, DEFAULT_DELAY_NS, visit_idly, NULL, &err) < 0)
		abort();
	int64_t middle_ns = clock_now_ns();
	if (replay_each(trace, 0, DEFAULT_DELAY_NS, visit, context, &err) < 0)
		abort();
	int64_t added_ns = clock_now_ns() - middle_ns - (middle_ns - start_ns);
	for (size_t i = 0; i < trace.count; i++)
		visits += io_moves_data(&trace.ios[i]);
	return (double)added_ns / (double)visits;
}

static inline int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* It sorts them. */
static inline double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_size);
	return values[count / 2];
}

#endif
