/* Fits a simulated drive to a real one. */
#ifndef BENCH_NVME_FIT_H
#define BENCH_NVME_FIT_H

#include "bench/nvme/real.h"

/* Only every other load is fitted, so that the rest can test the fit. */
static inline bool fit_uses(size_t point)
{
	return point % 2 == 0;
}

/* Tries that many random changes, keeps those that help, and prints the result as C. */
void fit_model(struct nvme_model *model, const struct real_drive *real, uint64_t steps);

#endif
