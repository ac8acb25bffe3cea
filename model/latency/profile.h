/*
 * How a disk usually behaves, learned from each completion as it comes: the median latency for each
 * direction and size, what a queue adds to it, and how far the last few I/Os were from both. It
 * needs no calibration, so a disk has an expected latency from its first read on.
 */
#ifndef MODEL_LATENCY_PROFILE_H
#define MODEL_LATENCY_PROFILE_H

#include "client/estimate.h"
#include "model/trace/io.h"

#define PROFILE_BINS 128 /* quarter doublings, from 1 us */

/* Of reads, or of writes. */
struct profile_direction {
	struct profile_class {
		uint16_t counts[PROFILE_BINS]; /* halved now and then, so that the old fades */
		uint32_t total;
		float median_ns;
	} classes[SIZE_CLASSES];
	uint32_t popularity[SIZE_CLASSES]; /* halved all together */
	size_t commonest;
	float usual_ns[SIZE_CLASSES]; /* a class with few I/Os borrows from its neighbours */
	uint64_t completions;

	float usual_work;   /* in flight, as met by the I/Os that took about the usual time */
	uint32_t usual_ios; /* that it rests on */

	float excess_ns;       /* of the last few, over what the usual and the queue explain */
	float over_usual_ns;   /* the same, over the usual alone */
	uint32_t much_quicker; /* than the usual, in a row */
	uint32_t failures;     /* in a row */
};

/* Zero it to start. */
struct profile {
	struct profile_direction of[2];

	/* Running moments of the work in flight at issue, and of latency less the usual. */
	float mean_work, mean_extra_ns, work_variance, covariance;
	float queue_ns, most_queue_ns; /* the slope between them, and its limit */
};

/* What an I/O met when it was issued. */
struct profile_io {
	uint8_t op;
	uint32_t bytes;
	float work;	/* in flight */
	float pause_ns; /* since the last I/O in its direction ended; 0 if one was in flight */
};

void profile_add(struct profile *profile, struct profile_io io, int64_t latency_ns);

/* A read that failed, however quickly, is as bad as a slow one. */
void profile_add_failed_read(struct profile *profile, int64_t latency_ns);

/*
 * How long an excess still counts with no more I/O in its direction. It then fades for as long
 * again, and a read tries the disk. The longer a stall has lasted, the rarer the tries.
 */
float profile_hold_ns(float excess_ns, float stalled_ns);

/* How many reads the estimate rests on. */
static inline uint64_t profile_reads_seen(const struct profile *profile)
{
	const struct profile_direction *reads = &profile->of[IO_READ];

	return reads->classes[reads->commonest].total + reads->failures + (reads->completions > 0);
}

static inline float profile_usual_ns(const struct profile *profile, uint8_t op, uint32_t bytes)
{
	return profile->of[op].completions ? estimate_usual_ns(profile->of[op].usual_ns, bytes)
					   : ESTIMATE_UNKNOWN_NS;
}

#endif
