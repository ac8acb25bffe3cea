#include "model/account/flow.h"

#include <string.h>

#define LATELY_NS 30e9
#define MOST_FADES_NS 21600e9

#define LIKE_RATE 1.15	  /* throughputs within this factor are the same */
#define MOSTLY 0.7	  /* of the time */
#define ALWAYS 0.95	  /* likewise */
#define STANDARD_ERRORS 3 /* by which a figure must clear its limit */
#define FIT_IOS 32

/* Of arrivals that take no notice of ends, half follow another arrival. */
#define MOST_CLUMPED 0.62

/*
 * Garbage collection cuts a drive's write throughput up to sevenfold, and a full cache over
 * twentyfold. It takes heavy writing to bring on either.
 */
#define DEEPEST_WRITE_FALL 50
#define HEAVY_WRITING 0.1 /* of the best that the disk has shown */

void flow_add(struct flow *sum, double keep, const struct flow *more)
{
	double sums[sizeof(*sum) / sizeof(double)], added[COUNT_OF(sums)];

	memcpy(sums, sum, sizeof(sums));
	memcpy(added, more, sizeof(added));
	/* Left to fade, a sum would turn denormal, which is slow on some CPUs. */
	for (size_t i = 0; i < COUNT_OF(sums); i++)
		sums[i] = (sums[i] > 1e-9 ? sums[i] * keep : 0) + added[i];
	memcpy(sum, sums, sizeof(sums));
}

static double each_second(const struct flow *flow, const double *by_kind, size_t first, size_t end)
{
	double sum = 0;

	for (size_t kind = first; kind < end; kind++)
		sum += by_kind[kind];
	return sum * NS_PER_S / (flow->length_ns + 1);
}

static double ios_of(const struct flow *flow)
{
	return each_second(flow, flow->ios, 0, TRANSFER_KINDS);
}

static double bytes_of(const struct flow *flow)
{
	return each_second(flow, flow->bytes, 0, TRANSFER_KINDS);
}

static double written_of(const struct flow *flow)
{
	return each_second(flow, flow->bytes, RANDOM_WRITE, TRANSFER_KINDS);
}

/*
 * An arrival that waited for an end meets one I/O fewer than there are on average. One that comes
 * at random meets the average, and one that is evenly paced half an I/O fewer.
 */
static bool is_closed_loop(const struct flow *flow)
{
	return flow->queued_ns / flow->length_ns - flow->ahead / flow->arrivals > 0.75;
}

void usual_flow_learn(struct usual_flow *usual, const struct flow *flow, const struct flow *around)
{
	struct flow *lately = &usual->lately;
	double keep = MOST_FADES_NS / (MOST_FADES_NS + flow->length_ns);
	double recent = LATELY_NS / (LATELY_NS + flow->length_ns);

	flow_add(lately, recent, flow);
	usual->closed_ns =
		fmax(usual->closed_ns * recent, 1) + (is_closed_loop(around) ? flow->length_ns : 0);
	/* The first moments may be a burst, which says nothing of what the disk can keep up. */
	double settled = fmin(3 * lately->length_ns / LATELY_NS, 1);
	usual->most_ios = fmax(usual->most_ios * keep, settled * ios_of(lately));
	usual->most_bytes = fmax(usual->most_bytes * keep, settled * bytes_of(lately));
}

/* The least that an I/O with none ahead would take, by the line. 0 if that cannot be told. */
static double intercept_of(const struct queue_fit *fit)
{
	if (fit->n < FIT_IOS)
		return 0;
	double x = fit->x / fit->n, y = fit->y / fit->n, xx = fit->xx - x * fit->x,
	       xy = fit->xy - x * fit->y, yy = fit->yy - y * fit->y;
	if (xx < 1)
		return 0;
	double slope = xy / xx, scatter = fmax(yy - slope * xy, 0) / (fit->n - 2);
	return fmin(y - slope * x - STANDARD_ERRORS * sqrt(scatter * (1 / fit->n + x * x / xx)), y);
}

/* Beyond the chance of a Poisson count. */
static bool has_grown(const struct flow *flow, const struct flow *usual)
{
	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		double ios = flow->ios[kind], sure = 1 - STANDARD_ERRORS / sqrt(ios + 1),
		       scale = LIKE_RATE * flow->length_ns / (usual->length_ns + 1);

		if (sure * ios > scale * usual->ios[kind] ||
		    sure * flow->bytes[kind] > scale * usual->bytes[kind])
			return true;
	}
	return false;
}

static bool writes_are_at_limit(const struct flow *flow, const struct flow *usual)
{
	double fall = flow->writing_ns / flow->write_work_ns;
	bool heavy = flow->write_work_ns > HEAVY_WRITING * flow->length_ns ||
		     usual->write_work_ns > HEAVY_WRITING * usual->length_ns ||
		     written_of(flow) > SLOW_RATIO * written_of(usual);

	return heavy && 3 * written_of(flow) > bytes_of(flow) && fall > LIKE_RATE * LIKE_RATE &&
	       fall < DEEPEST_WRITE_FALL;
}

struct queueing flow_judge(const struct flow *flow, const struct usual_flow *usual, bool was_effect)
{
	const struct flow *lately = &usual->lately;
	bool closed = is_closed_loop(flow),
	     independent = !closed && flow->clumped < MOST_CLUMPED * flow->arrivals;
	bool slow = false, slow_anyway = false, flat = false;
	double lone = 0, lone_y = 0;

	for (const struct queue_fit *fit = flow->fits; fit <= flow->fits + IO_WRITE; fit++) {
		double intercept = independent ? intercept_of(fit) : 0;

		slow |= fit->y > SLOW_RATIO * fit->n;
		slow_anyway |= intercept > SLOW_RATIO;
		flat |= intercept > SLOW_RATIO && intercept * fit->n > fit->y / 2;
		lone += fit->lone;
		lone_y += fit->lone_y;
	}
	struct queueing queueing = {.saturated = flow->busy_ns > MOSTLY * flow->length_ns,
				    .grown = has_grown(flow, lately)};
	bool pinned = flow->busy_ns > ALWAYS * flow->length_ns;
	double of_most = fmax(ios_of(flow) / usual->most_ios, bytes_of(flow) / usual->most_bytes);
	/* It no longer keeps up with a load that came at its own pace. */
	bool fell = pinned && 2 * usual->closed_ns < lately->length_ns &&
		    LIKE_RATE * ios_of(flow) < ios_of(lately) &&
		    LIKE_RATE * bytes_of(flow) < bytes_of(lately);

	queueing.writes_at_limit = !flat && writes_are_at_limit(flow, lately);
	queueing.is_effect = flat || (slow && !queueing.grown && !queueing.writes_at_limit &&
				      (slow_anyway || fell || was_effect));
	if (queueing.is_effect)
		return queueing;
	queueing.in_bursts =
		flow->ahead > flow->arrivals && lone_y < SLOW_RATIO * lone && lone > 0.1;
	queueing.at_cap =
		queueing.saturated && of_most > (pinned && closed ? 1 / LIKE_RATE : LIKE_RATE);
	return queueing;
}
