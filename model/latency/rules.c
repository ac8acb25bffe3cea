#include "model/latency/rules.h"

#include <math.h>

static float ratio(int64_t ns, const struct threshold *threshold, uint8_t op, uint32_t bytes)
{
	return (float)ns / (float)threshold_for(threshold, op, bytes);
}

float rule_overdue(const struct window *window, const struct threshold *threshold, int64_t now_ns)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);
	const struct window_completed *last = window_completed(window, 0);
	const struct window_completed *before = window_completed(window, 1);
	float waiting =
		oldest ? ratio(now_ns - oldest->issue_ns, threshold, oldest->op, oldest->bytes) : 0;

	/* A slow completion is news for as long again as it took. */
	if (!last || !before || now_ns - last->end_ns > last->latency_ns)
		return waiting;
	return fmaxf(waiting,
		     fminf(ratio(last->latency_ns, threshold, last->op, last->bytes),
			   ratio(before->latency_ns, threshold, before->op, before->bytes)));
}

static float last_latency(const struct window *window, int64_t now_ns)
{
	const struct window_completed *last = window_completed(window, 0);

	return last ? (float)last->latency_ns : 0;
}

static float mean_of_last_five(const struct window *window, int64_t now_ns)
{
	double sum = 0;

	for (size_t back = 0; back < 5 && window_completed(window, back); back++)
		sum += log1p((double)window_completed(window, back)->latency_ns);
	return (float)sum;
}

static float queue_length(const struct window *window, int64_t now_ns)
{
	return (float)(window->pending - window->pending_others);
}

static float oldest_in_flight(const struct window *window, int64_t now_ns)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);

	return oldest ? (float)(now_ns - oldest->issue_ns) : 0;
}

const struct plain_rule plain_rules[PLAIN_RULES] = {
	{"last latency", last_latency},
	{"mean of last 5", mean_of_last_five},
	{"queue length", queue_length},
	{"oldest in flight", oldest_in_flight},
};
