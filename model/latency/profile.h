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

/* Zero it to start. */
struct profile {
	struct profile_class {
		uint16_t counts[PROFILE_BINS]; /* halved now and then, so that the old fades */
		uint32_t total;
		float median_ns;
	} classes[2][SIZE_CLASSES];
	float usual_ns[2][SIZE_CLASSES]; /* a class with few I/Os borrows from its neighbours */
	uint64_t completions[2];
	size_t commonest_read; /* its size class */

	/* Running moments of the work in flight at issue, and of latency less the usual. */
	float mean_work, mean_extra_ns, work_variance, covariance;
	float queue_ns;	 /* the slope between them */
	float excess_ns; /* of the last few, over what the usual and the queue explain */
};

/* `idle_ns` is how long the disk had had nothing in flight when the I/O was issued. */
void profile_add(struct profile *profile, uint8_t op, uint32_t bytes, float work_at_issue,
		 float idle_ns, int64_t latency_ns);

/*
 * How long an excess still counts on an idle disk. It then fades for as long again, and a read
 * tries the disk. The longer a stall has lasted, the rarer the tries.
 */
float profile_hold_ns(float excess_ns, float stalled_ns);

static inline float profile_usual_ns(const struct profile *profile, uint8_t op, uint32_t bytes)
{
	return profile->completions[op] ? estimate_usual_ns(profile->usual_ns[op], bytes)
					: ESTIMATE_UNKNOWN_NS;
}

#endif
