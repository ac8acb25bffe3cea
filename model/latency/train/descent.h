/* The training loop that the net and the head share. */
#ifndef MODEL_LATENCY_TRAIN_DESCENT_H
#define MODEL_LATENCY_TRAIN_DESCENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct train_options {
	size_t max_examples; /* bounds the memory and the time, however long the trace */
	uint64_t seed;
	/* Optional. Gets the share done and the recent loss; false stops it, with an error. */
	bool (*on_progress)(void *context, double done, double loss);
	void *context;
};

#define TRAIN_NET_SHARE 0.8F /* of the progress; the head has the rest */

struct descent {
	size_t steps;
	double peak_rate; /* reached soon after the start; it then falls evenly to 0 */
	double (*step)(void *context, float rate); /* returns the loss */
	void *context;
	double first_done, share; /* its part of the progress */
};

int descent_run(const struct descent *descent, const struct train_options *options,
		struct error *err);

#endif
