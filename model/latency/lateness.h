/*
 * What a reader loses, and how much of it a forecast would dodge. A read is late by the doublings
 * of its latency beyond a limit. If the reads that are ranked highest went to another copy, the
 * share of all lateness that lies in them would be dodged. Chance dodges the share that is moved.
 */
#ifndef MODEL_LATENCY_LATENESS_H
#define MODEL_LATENCY_LATENESS_H

#include <math.h>
#include <stddef.h>

#include "client/estimate.h"

#define LATENESS_MOVED_SHARE 0.1

/* With fewer late reads than this, a difference between two forecasters would be luck. */
#define LATENESS_MIN_LATE 50

static inline float lateness_of(int64_t latency_ns, float usual_ns)
{
	float ratio = (float)latency_ns / estimate_limit_ns(usual_ns);

	return ratio > 1 ? log2f(ratio) : 0;
}

/* One read, or several with the same slowdown. */
struct ranked_reads {
	float slowdown;
	float count, lateness;
};

/* The slowest come first. Reads with equal slowdowns are moved in equal part. NaN if none was late.
 */
double lateness_dodged_in_order(const struct ranked_reads *reads, size_t count);

/* Sorts them first. */
double lateness_dodged(struct ranked_reads *reads, size_t count);

#endif
