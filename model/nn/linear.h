/* A matrix of weights applied at many positions: the heart of most layers. */
#ifndef MODEL_NN_LINEAR_H
#define MODEL_NN_LINEAR_H

#include "model/nn/layer.h"

struct nn_linear {
	const struct nn_kernels *kernels;
	size_t positions, inputs, outputs;
	const float *in;     /* [positions][inputs] */
	const float *weight; /* [inputs][outputs] */
};

/* With the layer's tensor of that index as the weight. */
struct nn_linear nn_linear_of(const struct nn_layer *layer, const struct nn_pass *pass,
			      size_t tensor, const float *in, size_t positions);

/* out[positions][outputs] = in * weight + bias */
void nn_linear_forward(struct nn_linear map, const float *bias, bool relu, float *out);

/* Both add to the gradients. `d_bias` may be NULL; `scratch` is of the weight's size. */
void nn_linear_learn(struct nn_linear map, const float *d_out, float *d_weight, float *d_bias);
void nn_linear_pass_back(struct nn_linear map, const float *d_out, float *d_in, float *scratch);

/* to[cols][rows] from from[rows][cols], whose rows are `from_row` apart. */
void nn_transposed(float *restrict to, const float *from, size_t rows, size_t cols,
		   size_t from_row);

#endif
