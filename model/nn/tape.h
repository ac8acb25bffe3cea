/*
 * A net's activations for a batch of samples, and their gradients. Running one allocates nothing.
 */
#ifndef MODEL_NN_TAPE_H
#define MODEL_NN_TAPE_H

#include "model/nn/net.h"

struct nn_tape;

/* For up to `max_batch` samples. The net must outlive it. NULL if out of memory. */
struct nn_tape *nn_tape_new(const struct nn_net *net, size_t max_batch,
			    const struct nn_kernels *kernels);
void nn_tape_free(struct nn_tape *tape);

/* A layer's values for one sample. Fill those of the input layers before nn_forward. */
float *nn_values(const struct nn_tape *tape, const struct nn_layer *layer, size_t sample);

/* Returns the output layer's values, `batch` samples end to end. */
const float *nn_forward(struct nn_tape *tape, size_t batch);

/*
 * Given the loss's gradient for each output of the last nn_forward, adds its gradient for each
 * weight to `d_weights`, which is laid out like the net's weights.
 */
void nn_backward(struct nn_tape *tape, const float *d_output, float *d_weights);

#endif
