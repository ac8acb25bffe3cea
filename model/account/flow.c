#include "model/account/flow.h"

#include <string.h>

#define LATELY_NS 30e9
#define MOST_FADES_NS 21600e9

#define STANDARD_ERRORS 3 /* by which a figure must clear its limit */
#define FIT_IOS 32
#define FAINTEST_WITNESS 0.01 /* of an I/O, as it fades */

/* Of arrivals that take no notice of ends, half follow another arrival. */
#define MOST_CLUMPED 0.62

/*
 * Garbage collection cuts a drive's write throughput up to sevenfold, and a full cache over
 * twentyfold. It takes heavy writing to bring on either.
 */
#define DEEPEST_WRITE_FALL 50
#define HEAVY_SHARE 0.1 /* of the time, or of the queue */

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

/* Of reads, writes or both. */
static double each_second(const struct flow *flow, const double *by_kind, size_t direction)
{
	double sum = 0;

	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++)
		sum += direction == BOTH_WAYS || direction == kind / 2 ? by_kind[kind] : 0;
	return sum * NS_PER_S / (flow->length_ns + 1);
}

static double ios_of(const struct flow *flow, size_t direction)
{
	return each_second(flow, flow->ios, direction);
}

static double bytes_of(const struct flow *flow, size_t direction)
{
	return each_second(flow, flow->bytes, direction);
}

/*
 * An arrival that waited for an end meets one I/O fewer than there are on average. One that comes
 * at random meets the average, and one that is evenly paced half an I/O fewer.
 */
static bool waits_for_ends(const struct queue_sums *queue, double length_ns)
{
	return queue->queued_ns / length_ns - queue->ahead / queue->arrivals > 0.75;
}

/* One job that runs flat out is enough, if it holds much of the queue. */
static bool is_closed_loop(const struct flow *flow, size_t direction)
{
	bool closed = direction == BOTH_WAYS && waits_for_ends(&flow->all, flow->length_ns);

	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++)
		closed |= (direction == BOTH_WAYS || direction == kind / 2) &&
			  waits_for_ends(&flow->of_kind[kind], flow->length_ns) &&
			  flow->of_kind[kind].queued_ns > HEAVY_SHARE * flow->all.queued_ns;
	return closed;
}

void usual_flow_learn(struct usual_flow *usual, const struct flow *flow, const struct flow *around)
{
	struct flow *lately = &usual->lately;
	double keep = MOST_FADES_NS / (MOST_FADES_NS + flow->length_ns);
	double recent = LATELY_NS / (LATELY_NS + flow->length_ns);
	struct flow taught = *flow;

	/* What piles up while nothing ends is not yet known to be slow, but it is no usual queue.
	 */
	if (ios_of(flow, BOTH_WAYS) == 0)
		taught.all.queued_ns =
			fmin(flow->all.queued_ns,
			     lately->all.queued_ns * flow->length_ns / (lately->length_ns + 1));
	flow_add(lately, recent, &taught);
	usual->closed_ns = fmax(usual->closed_ns * recent, 1) +
			   (is_closed_loop(around, BOTH_WAYS) ? flow->length_ns : 0);
	/* The first moments may be a burst, which says nothing of what the disk can keep up. */
	double settled = fmin(3 * lately->length_ns / LATELY_NS, 1);
	for (size_t way = 0; way < DIRECTIONS; way++) {
		usual->most_ios[way] =
			fmax(usual->most_ios[way] * keep, settled * ios_of(lately, way));
		usual->most_bytes[way] =
			fmax(usual->most_bytes[way] * keep, settled * bytes_of(lately, way));
	}
}

/* The least that an I/O with none ahead would take, by the line. 0 if that cannot be told. */
static double intercept_of(const struct queue_fit *fit, double errors)
{
	if (fit->n < FIT_IOS)
		return 0;
	double x = fit->x / fit->n, y = fit->y / fit->n, xx = fit->xx - x * fit->x,
	       xy = fit->xy - x * fit->y, yy = fit->yy - y * fit->y;
	if (xx < 1)
		return 0;
	double slope = xy / xx, scatter = fmax(yy - slope * xy, 0) / (fit->n - 2);
	return fmin(y - slope * x - errors * sqrt(scatter * (1 / fit->n + x * x / xx)), y);
}

/* Whether it did more of some kind than so many times the usual, beyond the chance of a count. */
static bool has_grown(const struct flow *flow, const struct flow *usual, double times,
		      double errors)
{
	double scale = times * LIKE_RATE * flow->length_ns / (usual->length_ns + 1);

	for (size_t kind = 0; kind < IO_KINDS; kind++) {
		double ios = flow->ios[kind], sure = fmax(1 - errors / sqrt(ios + 1), 0);

		if (sure * ios > scale * usual->ios[kind] ||
		    sure * flow->bytes[kind] > scale * usual->bytes[kind])
			return true;
	}
	return false;
}

static bool is_mainly_writes(const struct flow *flow)
{
	return ios_of(flow, IO_WRITE) > MOSTLY * ios_of(flow, IO_READ) ||
	       bytes_of(flow, IO_WRITE) > MOSTLY * bytes_of(flow, BOTH_WAYS);
}

static bool is_heavy_writing(const struct flow *flow, double share)
{
	return is_mainly_writes(flow) && flow->writing_ns > share * flow->length_ns;
}

/* It goes by the writes that were offered, which the fall itself hides unless they have grown. */
static bool writes_are_at_limit(const struct flow *flow, const struct flow *usual, bool flat,
				bool were)
{
	double fall = flow->writing_ns / flow->write_work_ns,
	       growth = bytes_of(flow, IO_WRITE) / bytes_of(usual, IO_WRITE);

	/* A drive that keeps up with its writes, and is slow at each, has not met a limit. */
	if (flat && growth < LIKE_RATE && growth > 1 / LIKE_RATE)
		return false;
	return fall > LIKE_RATE * LIKE_RATE && fall < DEEPEST_WRITE_FALL &&
	       2 * flow->writing_ns > flow->length_ns &&
	       (is_heavy_writing(usual, HEAVY_SHARE) || (were && is_closed_loop(flow, IO_WRITE)) ||
		(growth > LIKE_RATE && is_heavy_writing(flow, HEAVY_SHARE)));
}

struct witnesses {
	bool slow;	  /* on the whole */
	bool slow_anyway; /* by the line, even with none ahead */
	bool flat;	  /* and the queue added less than that */
	bool quick_alone, independent;
};

/* The line holds only for arrivals that take no notice of the queue. */
static struct witnesses witnesses_of(const struct flow *flow)
{
	bool independent = !is_closed_loop(flow, BOTH_WAYS) &&
			   flow->clumped < MOST_CLUMPED * flow->all.arrivals;
	struct witnesses seen = {.independent = independent};
	double lone = 0, lone_y = 0;

	for (const struct queue_fit *fit = flow->fits; fit <= flow->fits + IO_WRITE; fit++) {
		double intercept = independent ? intercept_of(fit, STANDARD_ERRORS) : 0;

		seen.slow |= fit->y > SLOW_RATIO * fit->n;
		/* Evenly paced I/O meets a steady queue, which gives no line and explains nothing.
		 */
		bool steady = fit->n >= FIT_IOS && fit->x > fit->n &&
			      flow->busy_ns > ALWAYS * flow->length_ns &&
			      fit->xx - fit->x * fit->x / fit->n < fit->n;
		seen.slow_anyway |= independent &&
				    (steady ? fit->y / fit->n : intercept_of(fit, 1)) > SLOW_RATIO;
		seen.flat |= intercept > SLOW_RATIO && intercept * fit->n > fit->y / 2;
		lone += fit->lone;
		lone_y += fit->lone_y;
	}
	seen.quick_alone = lone > FAINTEST_WITNESS && lone_y < SLOW_RATIO * lone;
	return seen;
}

static double share_of_most(const struct flow *flow, const struct usual_flow *usual, size_t way)
{
	return fmax(ios_of(flow, way) / usual->most_ios[way],
		    bytes_of(flow, way) / usual->most_bytes[way]);
}

struct queueing flow_judge(const struct flow *flow, const struct usual_flow *usual,
			   struct queueing before)
{
	const struct flow *lately = &usual->lately;
	struct witnesses seen = witnesses_of(flow);
	double busy = flow->busy_ns / flow->length_ns,
	       of_most = share_of_most(flow, usual, BOTH_WAYS);
	double rise = ios_of(flow, BOTH_WAYS) / ios_of(lately, BOTH_WAYS);
	struct queueing queueing = {.saturated = busy > MOSTLY,
				    .independent = seen.independent,
				    .flat = seen.flat,
				    .grown = has_grown(flow, lately, 1, STANDARD_ERRORS),
				    .writes_at_limit = writes_are_at_limit(flow, lately, seen.flat,
									   before.writes_at_limit)};
	/* It no longer keeps up with a load that came at its own pace. */
	bool fell = busy > ALWAYS && !has_grown(flow, lately, 1, 1) &&
		    2 * usual->closed_ns < lately->length_ns &&
		    sqrt(LIKE_RATE) * fmax(rise, bytes_of(flow, BOTH_WAYS) /
							 bytes_of(lately, BOTH_WAYS)) <
			    1;
	/* Readers that avoid a sick disk shorten its queue, but not what each of them waits. */
	bool longer = flow->all.queued_ns * lately->length_ns >
		      SLOW_RATIO * lately->all.queued_ns * flow->length_ns *
			      (before.is_effect ? fmin(rise, 1) : 1);

	queueing.is_effect =
		longer && seen.slow && !queueing.writes_at_limit &&
		((seen.flat && !has_grown(flow, lately, fmax(rise, 1), STANDARD_ERRORS)) ||
		 (!queueing.grown && of_most < LIKE_RATE &&
		  (seen.slow_anyway || fell || before.is_effect)));
	if (queueing.is_effect)
		return queueing;
	queueing.in_bursts = seen.quick_alone && flow->all.ahead > flow->all.arrivals &&
			     LIKE_RATE * of_most > busy;
	for (size_t way = 0; way < DIRECTIONS; way++) {
		/* A deeper queue gets no more out of a disk that was already giving its all. */
		bool pinned = busy > ALWAYS && is_closed_loop(flow, way);

		queueing.at_cap[way] =
			queueing.saturated &&
			share_of_most(flow, usual, way) > (pinned ? 1 / LIKE_RATE : LIKE_RATE);
	}
	return queueing;
}

bool flow_is_bursts(const struct flow *flow, const struct queueing *queueing, enum io_op op,
		    double late_share)
{
	if (!queueing->in_bursts || op > IO_WRITE)
		return false;
	const struct queue_fit *fit = &flow->fits[op];
	double xy = fit->n * fit->xy - fit->x * fit->y, xx = fit->n * fit->xx - fit->x * fit->x,
	       yy = fit->n * fit->yy - fit->y * fit->y;

	return fit->x > fit->n && fit->lone_y <= SLOW_RATIO * fit->lone &&
	       (late_share > 1 - MOSTLY || xy > (1 - MOSTLY) * sqrt(xx * yy));
}

bool flow_is_capped(const struct flow *flow, const struct queueing *queueing, enum io_op op,
		    double latency_ns)
{
	bool all_wait = true;

	for (const struct queue_fit *fit = flow->fits; fit <= flow->fits + IO_WRITE; fit++)
		all_wait &= fit->n < 1 || fit->y > LIKE_RATE * fit->n;
	return (queueing->at_cap[BOTH_WAYS] && all_wait &&
		latency_ns < SLOW_RATIO * flow->all.queued_ns / flow->all.arrivals) ||
	       (op <= IO_WRITE && queueing->at_cap[op] &&
		ios_of(flow, op) * latency_ns > MOSTLY * NS_PER_S);
}
