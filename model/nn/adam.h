/* Adam (Kingma and Ba, 2015), with weight decay applied apart from the gradient. */
#ifndef MODEL_NN_ADAM_H
#define MODEL_NN_ADAM_H

#include <stddef.h>

struct nn_adam {
	size_t count;
	float *gradients; /* for nn_backward to add to; each step clears them */
	float *mean, *square;
	double mean_bias, square_bias;
};

/* Returns -1 if out of memory; nn_adam_free is safe either way. */
int nn_adam_init(struct nn_adam *adam, size_t count);
void nn_adam_free(struct nn_adam *adam);

/* Each weight also loses `rate * decay` of its value. */
void nn_adam_step(struct nn_adam *adam, float *weights, float rate, float decay);

#endif
