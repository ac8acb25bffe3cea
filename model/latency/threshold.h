/* The latency above which an I/O is slow, by direction and size. docs/forecasting.md says why. */
#ifndef MODEL_LATENCY_THRESHOLD_H
#define MODEL_LATENCY_THRESHOLD_H

#include "base/error.h"
#include "client/snapshot.h"
#include "model/trace/io.h"

#define THRESHOLD_SIZES SIZE_CLASSES
#define THRESHOLD_CLASSES (2 * THRESHOLD_SIZES)

struct threshold {
	int64_t by_class_ns[THRESHOLD_CLASSES]; /* reads, then writes */
	int64_t typical_ns;			/* that of the commonest class, to show to people */
};

struct threshold_method {
	enum { THRESHOLD_TANGENT, THRESHOLD_PERCENTILE, THRESHOLD_FIXED } kind;
	double percentile;
	int64_t fixed_ns;
	double degrees; /* of the tangent; 0 for the paper's 50 */
};

/* Takes "tangent", a percentile such as "p90", or a time. The last two hold for all I/O. */
bool threshold_method_parse(const char *text, struct threshold_method *method);

/* Learns from the reads and writes that succeeded. Fails if there are none. */
int threshold_fit(struct threshold *threshold, struct threshold_method method, struct trace trace,
		  struct error *err);

/* For drawing: the latencies of the commonest class, and where the tangent touches their CDF. */
struct threshold_curve {
	int64_t *sorted_ns; /* to be freed */
	size_t count;
	int64_t touch_ns;
	double touch_share, slope_per_ns;
};

int threshold_curve_of(struct threshold_curve *curve, struct trace trace, struct error *err);

static inline size_t threshold_class(uint8_t op, uint32_t bytes)
{
	return (op == IO_WRITE ? THRESHOLD_SIZES : 0) + size_class(bytes);
}

static inline int64_t threshold_for(const struct threshold *threshold, uint8_t op, uint32_t bytes)
{
	return threshold->by_class_ns[threshold_class(op, bytes)];
}

#endif
