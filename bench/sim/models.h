/* Simulated drives that were fitted to real ones. `bench/run nvme` shows how well. */
#ifndef BENCH_SIM_MODELS_H
#define BENCH_SIM_MODELS_H

#include "bench/sim/nvme.h"

struct nvme_model {
	const char *name;
	struct nvme_spec spec; /* as it was measured: full, and collecting garbage */
	double depth; /* of the load that measured it. The data omits it, so it is fitted too */
};

#define NVME_MODELS 6

extern const struct nvme_model nvme_models[NVME_MODELS];

#endif
