#include "model/stall/typical.h"

#include <math.h>

#define LEAST_SLICES 8
#define MEMORY_SLICES 2400

static int64_t time_of_log(float log)
{
	float powers = log / (1 << TYPICAL_LOG_BITS) - 1, whole = floorf(powers);

	return (int64_t)ldexpf(1 + powers - whole, (int)whole + TYPICAL_LOG_BITS);
}

void typical_learn(struct typical_learner *learner,
		   const struct typical_sample samples[TYPICAL_CLASSES])
{
	for (size_t i = 0; i < TYPICAL_CLASSES; i++) {
		if (!samples[i].count)
			continue;
		float log = (float)samples[i].log_sum / (float)samples[i].count;
		float mean_ns = (float)samples[i].sum_ns / (float)samples[i].count;
		float slices = fminf(learner->classes[i].slices + 1, MEMORY_SLICES);

		learner->classes[i].slices = slices;
		learner->classes[i].log += (log - learner->classes[i].log) / slices;
		learner->classes[i].mean_ns += (mean_ns - learner->classes[i].mean_ns) / slices;
		if (slices < LEAST_SLICES)
			continue;
		learner->typical.time_ns[i] = time_of_log(learner->classes[i].log);
		learner->typical.mean_ns[i] = (int64_t)learner->classes[i].mean_ns;
	}
}
