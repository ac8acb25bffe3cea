#include "model/latency/threshold.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"

#define TANGENT_DEGREES 50 /* the paper's choice */
#define AXIS_PERCENTILE 99 /* one unit of the latency axis, which rare outliers cannot stretch */
#define SWITCH_NS (10 * NS_PER_US) /* the paper's upper figure for sending an I/O elsewhere */
#define MIN_CLASS_IOS 100	   /* fewer have no 99th percentile */
#define OTHER_DIRECTION_FACTOR 4   /* caution, when only the other direction has been seen */
#define LARGEST_NS 1e18

struct latencies {
	int64_t *sorted;
	size_t count;
};

bool threshold_method_parse(const char *text, struct threshold_method *method)
{
	*method = (struct threshold_method){THRESHOLD_TANGENT, 0, 0};
	if (strcasecmp(text, "tangent") == 0)
		return true;
	if (*text == 'p' || *text == 'P') {
		method->kind = THRESHOLD_PERCENTILE;
		return parse_number(text + 1, &method->percentile) && method->percentile > 0 &&
		       method->percentile < 100;
	}
	method->kind = THRESHOLD_FIXED;
	return parse_duration(text, &method->fixed_ns) && method->fixed_ns > 0;
}

static int by_value(const void *a, const void *b)
{
	int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

	return (left > right) - (left < right);
}

/* By nearest rank. */
static int64_t percentile_of(struct latencies of, double percentile)
{
	size_t rank = (size_t)ceil(percentile / 100 * (double)of.count);

	return of.sorted[rank ? rank - 1 : 0];
}

/* Leaving an I/O alone is best until it costs more than a switch and an ordinary I/O on top. */
static int64_t worth_rerouting(struct latencies of)
{
	return 2 * percentile_of(of, 50) + SWITCH_NS;
}

/* The line of that slope which touches the CDF from above does so where CDF minus line peaks. */
static struct threshold_curve touch(struct latencies of, double degrees)
{
	struct threshold_curve curve = {of.sorted, of.count,
					.slope_per_ns =
						tan(degrees * M_PI / 180) /
						(double)(percentile_of(of, AXIS_PERCENTILE) + 1)};
	double peak = -INFINITY;

	for (size_t i = 0; i < of.count; i++) {
		double share = (double)(i + 1) / (double)of.count;
		double height = share - curve.slope_per_ns * (double)of.sorted[i];

		if (height > peak) {
			peak = height;
			curve.touch_ns = of.sorted[i];
			curve.touch_share = share;
		}
	}
	return curve;
}

static int64_t tangent_point(struct latencies of, double degrees)
{
	int64_t point_ns = touch(of, degrees).touch_ns, floor_ns = worth_rerouting(of);

	return point_ns > floor_ns ? point_ns : floor_ns;
}

static int commonest_of(const struct latencies *classes)
{
	int commonest = 0;

	for (int c = 0; c < THRESHOLD_CLASSES; c++)
		if (classes[c].count > classes[commonest].count)
			commonest = c;
	return commonest;
}

/* For a class too rare to measure, errs high: from the nearest measured one, scaled up by size. */
static int64_t borrow(const struct threshold *threshold, const bool *measured, int class)
{
	int nearest = INT32_MAX;
	double guess_ns = 0;

	for (int other = 0; other < THRESHOLD_CLASSES; other++) {
		bool same_direction = other / THRESHOLD_SIZES == class / THRESHOLD_SIZES;
		int doublings = class % THRESHOLD_SIZES - other % THRESHOLD_SIZES;
		int distance = abs(doublings) + (same_direction ? 0 : THRESHOLD_SIZES);

		if (!measured[other] || distance > nearest)
			continue;
		nearest = distance;
		guess_ns = ldexp((double)threshold->by_class_ns[other],
				 doublings > 0 ? doublings : 0) *
			   (same_direction ? 1 : OTHER_DIRECTION_FACTOR);
	}
	return (int64_t)fmin(guess_ns, LARGEST_NS);
}

static void fit_tangents(struct threshold *threshold, const struct latencies *classes,
			 double degrees)
{
	bool measured[THRESHOLD_CLASSES];
	int commonest = commonest_of(classes);

	for (int c = 0; c < THRESHOLD_CLASSES; c++) {
		measured[c] = c == commonest || classes[c].count >= MIN_CLASS_IOS;
		if (measured[c])
			threshold->by_class_ns[c] = tangent_point(classes[c], degrees);
	}
	for (int c = 0; c < THRESHOLD_CLASSES; c++) {
		if (measured[c])
			continue;
		int64_t borrowed_ns = borrow(threshold, measured, c);
		int64_t own_ns = classes[c].count ? worth_rerouting(classes[c]) : 0;
		threshold->by_class_ns[c] = borrowed_ns > own_ns ? borrowed_ns : own_ns;
	}
	threshold->typical_ns = threshold->by_class_ns[commonest];
}

static void set_all(struct threshold *threshold, int64_t ns)
{
	threshold->typical_ns = ns > 0 ? ns : 1;
	for (size_t c = 0; c < COUNT_OF(threshold->by_class_ns); c++)
		threshold->by_class_ns[c] = threshold->typical_ns;
}

/* Sorts the latencies into `classes`, which share the array returned. NULL if out of memory. */
static int64_t *gather(struct trace trace, bool by_class, struct latencies *classes)
{
	int64_t *all = malloc((trace.count + 1) * sizeof(*all));

	for (int storing = 0; all && storing < 2; storing++) {
		int64_t *next = all;

		for (int c = 0; c < THRESHOLD_CLASSES; c++) {
			size_t count = storing ? classes[c].count : 0;

			classes[c] = (struct latencies){next, 0};
			next += count;
		}
		for (size_t i = 0; i < trace.count; i++) {
			const struct io *io = &trace.ios[i];
			struct latencies *class =
				&classes[by_class ? threshold_class(io->op, io->bytes) : 0];

			if (io_moves_data(io) && io->outcome == IO_OK)
				class->sorted[class->count++] = io->latency_ns;
		}
	}
	for (int c = 0; all && c < THRESHOLD_CLASSES; c++)
		qsort(classes[c].sorted, classes[c].count, sizeof(*all), by_value);
	return all;
}

int threshold_fit(struct threshold *threshold, struct threshold_method method, struct trace trace,
		  struct error *err)
{
	struct latencies classes[THRESHOLD_CLASSES];
	size_t count = 0;

	if (method.kind == THRESHOLD_FIXED) {
		set_all(threshold, method.fixed_ns);
		return 0;
	}
	int64_t *all = gather(trace, method.kind == THRESHOLD_TANGENT, classes);
	if (!all)
		return fail_no_memory(err);
	for (int c = 0; c < THRESHOLD_CLASSES; c++)
		count += classes[c].count;
	if (count && method.kind == THRESHOLD_TANGENT)
		fit_tangents(threshold, classes,
			     method.degrees > 0 ? method.degrees : TANGENT_DEGREES);
	else if (count)
		set_all(threshold, percentile_of(classes[0], method.percentile));
	free(all);
	return count ? 0 : fail(err, "there is no completed read or write to learn from");
}

int threshold_curve_of(struct threshold_curve *curve, struct trace trace, struct error *err)
{
	struct latencies classes[THRESHOLD_CLASSES];
	int64_t *all = gather(trace, true, classes);

	if (!all)
		return fail_no_memory(err);
	struct latencies own = classes[commonest_of(classes)];
	if (own.count == 0) {
		free(all);
		return fail(err, "there is no completed read or write to draw");
	}
	own.sorted = memmove(all, own.sorted, own.count * sizeof(*all));
	*curve = touch(own, TANGENT_DEGREES);
	return 0;
}
