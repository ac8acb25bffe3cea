#include "model/nn/linear.h"

struct nn_linear nn_linear_of(const struct nn_layer *layer, const struct nn_pass *pass,
			      size_t tensor, const float *in, size_t positions)
{
	return (struct nn_linear){pass->kernels,
				  positions,
				  layer->tensors[tensor].rows,
				  layer->tensors[tensor].cols,
				  in,
				  pass->weights[tensor]};
}

void nn_linear_forward(struct nn_linear map, const float *bias, bool relu, float *out)
{
	map.kernels->product(&(struct nn_product){
		.rows = map.positions,
		.cols = map.outputs,
		.depth = map.inputs,
		.left = map.in,
		.left_row = map.inputs,
		.left_depth = 1,
		.right = map.weight,
		.start = bias,
		.relu = relu,
		.out = out,
	});
}

/* d_weight[inputs][outputs] += transposed in * d_out */
void nn_linear_learn(struct nn_linear map, const float *d_out, float *d_weight, float *d_bias)
{
	map.kernels->product(&(struct nn_product){
		.rows = map.inputs,
		.cols = map.outputs,
		.depth = map.positions,
		.left = map.in,
		.left_row = 1,
		.left_depth = map.inputs,
		.right = d_out,
		.start = d_weight,
		.start_row = map.outputs,
		.out = d_weight,
	});
	for (size_t i = 0; d_bias && i < map.positions; i++)
		nn_accumulate(d_bias, d_out + i * map.outputs, map.outputs);
}

/* d_in[positions][inputs] += d_out * transposed weight */
void nn_linear_pass_back(struct nn_linear map, const float *d_out, float *d_in, float *scratch)
{
	nn_transposed(scratch, map.weight, map.inputs, map.outputs, map.outputs);
	map.kernels->product(&(struct nn_product){
		.rows = map.positions,
		.cols = map.inputs,
		.depth = map.outputs,
		.left = d_out,
		.left_row = map.outputs,
		.left_depth = 1,
		.right = scratch,
		.start = d_in,
		.start_row = map.inputs,
		.out = d_in,
	});
}

void nn_transposed(float *restrict to, const float *from, size_t rows, size_t cols, size_t from_row)
{
	for (size_t r = 0; r < rows; r++)
		for (size_t c = 0; c < cols; c++)
			to[c * rows + r] = from[r * from_row + c];
}
