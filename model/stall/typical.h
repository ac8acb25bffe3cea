/* How long each class of I/O typically takes on one disk, and so which I/Os are late. */
#ifndef MODEL_STALL_TYPICAL_H
#define MODEL_STALL_TYPICAL_H

#include "base/units.h"
#include "model/trace/io.h"

/* Up to 8 KiB, 32 KiB and so on, and over 2 MiB. */
#define TYPICAL_SIZES 6

/* Scattered reads are a kind of their own after the four ops, as a hard disk must seek for them. */
#define TYPICAL_CLASSES ((size_t)(IO_DISCARD + 2) * TYPICAL_SIZES)

static inline size_t typical_class(const struct io *io)
{
	size_t kind = io->op == IO_READ && io->order == IO_RANDOM ? IO_DISCARD + 1 : io->op,
	       size = 0;

	for (uint32_t limit = 8192; size < TYPICAL_SIZES - 1 && io->bytes > limit; limit *= 4)
		size++;
	return kind * TYPICAL_SIZES + size;
}

/* Zero it to start. Both are 0 for a class that the disk has hardly seen. */
struct typical {
	int64_t time_ns[TYPICAL_CLASSES]; /* the geometric mean, which a tail does not move */
	int64_t mean_ns[TYPICAL_CLASSES]; /* the plain mean, which has the routine tail in it */
};

/* An I/O that takes longer than this is late. */
static inline int64_t typical_late_ns(int64_t typical_ns)
{
	if (typical_ns == 0)
		return NS_PER_S;
	return 4 * typical_ns > typical_ns + NS_PER_MS ? 4 * typical_ns : typical_ns + NS_PER_MS;
}

/* What one class of I/O took during one slice. */
struct typical_sample {
	uint32_t count;
	uint64_t log_sum; /* of typical_log */
	int64_t sum_ns;
};

#define TYPICAL_LOG_BITS 8

/* The logarithm to base 2, in fixed point, and straight between powers of two. */
static inline uint32_t typical_log(int64_t time_ns)
{
	uint64_t time = (uint64_t)time_ns | 1U << TYPICAL_LOG_BITS;
	uint32_t shift = 63 - TYPICAL_LOG_BITS - (uint32_t)__builtin_clzll(time);

	return (shift << TYPICAL_LOG_BITS) + (uint32_t)(time >> shift);
}

/* Zero it to start. */
struct typical_learner {
	struct typical typical;
	struct {
		float log, mean_ns, slices;
	} classes[TYPICAL_CLASSES];
};

/* Each slice counts once, however busy, over about ten minutes of the class's I/O. */
void typical_learn(struct typical_learner *learner,
		   const struct typical_sample samples[TYPICAL_CLASSES]);

#endif
