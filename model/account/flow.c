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
#define LARGE_BURST_BYTES 262144
#define HEAVY_WRITTEN_BYTES \
	2048 /* in the time of one read: 25 MB/s for a drive that reads in 80 us */

#define HEAVY_SHARE 0.1 /* of the queue, or of the time */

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

static double latency_of(const struct flow *flow, enum io_op op)
{
	const struct queue_sums *kinds = &flow->of_kind[2 * (size_t)op];

	return (kinds[0].queued_ns + kinds[1].queued_ns) /
	       fmax(kinds[0].arrivals + kinds[1].arrivals, 1);
}

/*
 * A burst of large writes saturates the drive while it lasts, however seldom it comes. A smaller
 * burst shows it by being `new`, or by being quick until the buffer is full.
 */
static bool overflows(const struct flow *flow, double heavy, bool new)
{
	const struct queue_fit *fit = &flow->fits[IO_WRITE];
	double now = bytes_of(flow, IO_WRITE),
	       burst = now / ios_of(flow, IO_WRITE) * (1 + flow->all.ahead / flow->all.arrivals);
	bool uneven = fit->yy * fit->n > LIKE_RATE * fit->y * fit->y;

	return now * flow->length_ns > heavy * flow->writing_ns &&
	       burst * (new || uneven ? 4 : 1) > LARGE_BURST_BYTES;
}

/*
 * How many times they have slowed, if that is the mark of a drive at its limit, or else 0. The best
 * rate may be only that of its buffer, so a throughput that it has kept up is the better measure.
 */
static double write_fall_of(const struct flow *flow, const struct usual_flow *usual, double page_ns,
			    bool slow_anyway, bool held)
{
	double fall = flow->writing_ns / flow->write_work_ns,
	       heavy = HEAVY_WRITTEN_BYTES * NS_PER_S / page_ns;
	double now = bytes_of(flow, IO_WRITE), was = bytes_of(&usual->lately, IO_WRITE);
	bool level = now < LIKE_RATE * was && was < LIKE_RATE * now;
	bool fell =
		flow->writing_ns > HEAVY_SHARE * flow->length_ns && (held || was > LIKE_RATE * now);
	bool mainly = now > MOSTLY * bytes_of(flow, BOTH_WAYS) || flow_spares_reads(flow);
	bool limited =
		((held || mainly) && overflows(flow, heavy, held || was * SLOW_RATIO < now)) ||
		((held || (mainly && fmax(now, was) > heavy)) &&
		 (fell || 2 * flow->writing_ns > flow->length_ns));

	/* A drive that keeps up with its writes, and is slow at each, has not met a limit. */
	if (!limited || (slow_anyway && level && !held) || !(fall > LIKE_RATE * LIKE_RATE))
		return 0;
	double most = usual->most_bytes[IO_WRITE];
	return (most > heavy ? fmin(fall, most / now) : fall) < DEEPEST_WRITE_FALL
		       ? fmin(fall, DEEPEST_WRITE_FALL)
		       : 0;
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
	bool open = !is_closed_loop(flow, BOTH_WAYS);
	bool independent = open && flow->clumped < MOST_CLUMPED * flow->all.arrivals;
	/* Batches cannot explain a queue that never empties. */
	bool standing = flow->busy_ns > ALWAYS * flow->length_ns && open;
	struct witnesses seen = {.independent = independent};
	double lone = 0, lone_y = 0;

	for (const struct queue_fit *fit = flow->fits; fit <= flow->fits + IO_WRITE; fit++) {
		double intercept = independent ? intercept_of(fit, STANDARD_ERRORS) : 0;

		seen.slow |= fit->y > SLOW_RATIO * fit->n;
		/* Evenly paced I/O meets a steady queue, which gives no line and explains nothing.
		 */
		bool steady = fit->n >= FIT_IOS && fit->x > fit->n && standing &&
			      fit->xx - fit->x * fit->x / fit->n < fit->n;
		seen.slow_anyway |= (independent || standing) &&
				    (steady ? fit->y / fit->n : intercept_of(fit, 1)) > SLOW_RATIO;
		seen.flat |= intercept > SLOW_RATIO && intercept * fit->n > fit->y / 2;
		lone += fit->lone;
		lone_y += fit->lone_y;
	}
	/* On a disk that is sometimes idle, these can have waited for nothing, not even a token. */
	seen.slow_anyway |= lone > STANDARD_ERRORS && lone_y > SLOW_RATIO * lone &&
			    flow->busy_ns < ALWAYS * flow->length_ns &&
			    flow->all.ahead > flow->all.arrivals / 2;
	seen.quick_alone = lone > FAINTEST_WITNESS && lone_y < SLOW_RATIO * lone;
	return seen;
}

static double share_of_most(const struct flow *flow, const struct usual_flow *usual, size_t way)
{
	return fmax(ios_of(flow, way) / fmax(usual->most_ios[way], ios_of(&usual->lately, way)),
		    bytes_of(flow, way) /
			    fmax(usual->most_bytes[way], bytes_of(&usual->lately, way)));
}

bool flow_queue_is_longer(const struct flow *flow, const struct flow *usual, double share)
{
	return flow->all.queued_ns * usual->length_ns >
	       SLOW_RATIO * usual->all.queued_ns * flow->length_ns * share;
}

struct queueing flow_judge(const struct flow *flow, const struct usual_flow *usual, double page_ns,
			   struct queueing before)
{
	const struct flow *lately = &usual->lately;
	struct witnesses seen = witnesses_of(flow);
	double busy = flow->busy_ns / flow->length_ns,
	       of_most = share_of_most(flow, usual, BOTH_WAYS);
	double rise = ios_of(flow, BOTH_WAYS) / ios_of(lately, BOTH_WAYS);
	struct queueing queueing = {
		.saturated = busy > MOSTLY,
		.independent = seen.independent,
		.flat = seen.flat,
		.heavy_writes = bytes_of(flow, IO_WRITE) * page_ns > HEAVY_WRITTEN_BYTES * NS_PER_S,
		.grown = has_grown(flow, lately, 1, STANDARD_ERRORS),
		.write_fall = write_fall_of(flow, usual, page_ns, seen.slow_anyway,
					    before.write_fall > 0)};
	/* It no longer keeps up with a load that came at its own pace. */
	bool fell = busy > ALWAYS && !has_grown(flow, lately, 1, 1) &&
		    2 * usual->closed_ns < lately->length_ns &&
		    sqrt(LIKE_RATE) * fmax(rise, bytes_of(flow, BOTH_WAYS) /
							 bytes_of(lately, BOTH_WAYS)) <
			    1;
	bool as_if_capped =
		busy > ALWAYS && is_closed_loop(flow, BOTH_WAYS) && sqrt(LIKE_RATE) * rise > 1;
	/* Readers that avoid a sick disk shorten its queue, but not what each of them waits. */
	bool longer = flow_queue_is_longer(flow, lately, before.is_effect ? fmin(rise, 1) : 1);

	queueing.is_effect =
		longer && seen.slow && queueing.write_fall == 0 &&
		((seen.flat && !has_grown(flow, lately, fmax(rise, 1), STANDARD_ERRORS)) ||
		 (!queueing.grown && of_most < LIKE_RATE &&
		  (seen.slow_anyway || fell || (before.is_effect && !as_if_capped))));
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

bool flow_is_behind_writes(const struct flow *flow, const struct queueing *queueing, enum io_op op,
			   double latency_ns, double service_ns)
{
	/* Where each write is acknowledged from the buffer, it is the flush that waits for them. */
	if (op == IO_FLUSH && queueing->saturated && queueing->heavy_writes)
		return latency_ns < DEEPEST_WRITE_FALL * service_ns;
	return queueing->write_fall > 0 &&
	       (op == IO_WRITE ||
		latency_ns < slow_beyond_ns(fmax(latency_of(flow, IO_WRITE),
						 queueing->write_fall * service_ns)));
}

bool flow_spares_reads(const struct flow *flow)
{
	const struct queue_fit *reads = &flow->fits[IO_READ], *writes = &flow->fits[IO_WRITE];

	return SLOW_RATIO * latency_of(flow, IO_READ) < latency_of(flow, IO_WRITE) &&
	       (2 * reads->y * writes->n <= writes->y * reads->n ||
		reads->yy * reads->n > 2 * reads->y * reads->y);
}

bool flow_is_capped(const struct flow *flow, const struct queueing *queueing, enum io_op op,
		    double latency_ns)
{
	bool all_wait = true;

	/* An op that was only ever seen at the cap seems no slower than usual. */
	for (enum io_op each = IO_READ; each <= IO_WRITE; each++)
		all_wait &= flow->fits[each].n < 1 ||
			    flow->fits[each].y > LIKE_RATE * flow->fits[each].n ||
			    (each != op && LIKE_RATE * latency_of(flow, each) > latency_ns);
	return (queueing->at_cap[BOTH_WAYS] && all_wait &&
		latency_ns < SLOW_RATIO * flow->all.queued_ns / flow->all.arrivals) ||
	       (op <= IO_WRITE && queueing->at_cap[op] &&
		ios_of(flow, op) * latency_ns > MOSTLY * NS_PER_S);
}
