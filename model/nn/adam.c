#include "model/nn/adam.h"

#include <math.h>
#include <stdlib.h>

#include "model/nn/net.h"

/* The paper's values. */
#define MEAN_KEEP 0.9F
#define SQUARE_KEEP 0.999F
#define EPSILON 1e-8F

/* A dead unit's moments would decay into denormal numbers, which are very slow on some CPUs. */
#define NEGLIGIBLE 1e-15F

int nn_adam_init(struct nn_adam *adam, size_t count)
{
	*adam = (struct nn_adam){count, nn_floats(count), nn_floats(count), nn_floats(count), 1, 1};
	return adam->gradients && adam->mean && adam->square ? 0 : -1;
}

void nn_adam_free(struct nn_adam *adam)
{
	free(adam->gradients);
	free(adam->mean);
	free(adam->square);
}

void nn_adam_step(struct nn_adam *adam, float *restrict weights, float rate, float decay)
{
	float *restrict gradients = adam->gradients;
	float *restrict mean = adam->mean;
	float *restrict square = adam->square;

	adam->mean_bias *= MEAN_KEEP;
	adam->square_bias *= SQUARE_KEEP;
	float step = rate / (float)(1 - adam->mean_bias);
	float square_scale = 1 / (float)(1 - adam->square_bias);
	for (size_t i = 0; i < adam->count; i++) {
		float gradient = gradients[i] + NEGLIGIBLE;

		mean[i] = MEAN_KEEP * mean[i] + (1 - MEAN_KEEP) * gradient;
		square[i] = SQUARE_KEEP * square[i] + (1 - SQUARE_KEEP) * gradient * gradient;
		weights[i] -= step * mean[i] / (sqrtf(square[i] * square_scale) + EPSILON) +
			      rate * decay * weights[i];
		gradients[i] = 0;
	}
}
