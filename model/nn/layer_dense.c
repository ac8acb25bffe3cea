/*
 * dense SOURCE units=N: mixes the channels at each position. On a sequence, a pointwise
 * convolution.
 */
#include "model/nn/layer.h"

enum { WEIGHT, BIAS };

static int dense_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t units = layer->options[0];

	layer->shape = (struct nn_shape){in.rows, in.steps, units};
	layer->tensors[WEIGHT] = (struct nn_tensor){"weight", in.channels, units, in.channels, 0};
	layer->tensors[BIAS] = (struct nn_tensor){"bias", 1, units, 0, 0};
	layer->scratch = in.channels * units;
	return 0;
}

/* out[positions][units] = in[positions][channels] * weight[channels][units] + bias */
static void dense_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t channels = layer->tensors[WEIGHT].rows;

	pass->kernels->product(&(struct nn_product){
		.rows = pass->batch * layer->shape.rows * layer->shape.steps,
		.cols = layer->shape.channels,
		.depth = channels,
		.left = pass->in[0],
		.left_row = channels,
		.left_depth = 1,
		.right = pass->weights[WEIGHT],
		.start = pass->weights[BIAS],
		.relu = layer->relu,
		.out = pass->out,
	});
}

static void dense_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = pass->batch * layer->shape.rows * layer->shape.steps;
	size_t channels = layer->tensors[WEIGHT].rows, units = layer->shape.channels;

	/* d_weight[channels][units] += transposed in * d_out */
	pass->kernels->product(&(struct nn_product){
		.rows = channels,
		.cols = units,
		.depth = positions,
		.left = pass->in[0],
		.left_row = 1,
		.left_depth = channels,
		.right = pass->d_out,
		.start = pass->d_weights[WEIGHT],
		.start_row = units,
		.out = pass->d_weights[WEIGHT],
	});
	for (size_t i = 0; i < positions; i++)
		nn_accumulate(pass->d_weights[BIAS], pass->d_out + i * units, units);
	if (!pass->d_in[0])
		return;

	/* d_in[positions][channels] += d_out * transposed weight */
	for (size_t c = 0; c < channels; c++)
		for (size_t u = 0; u < units; u++)
			pass->scratch[u * channels + c] = pass->weights[WEIGHT][c * units + u];
	pass->kernels->product(&(struct nn_product){
		.rows = positions,
		.cols = channels,
		.depth = units,
		.left = pass->d_out,
		.left_row = units,
		.left_depth = 1,
		.right = pass->scratch,
		.start = pass->d_in[0],
		.start_row = channels,
		.out = pass->d_in[0],
	});
}

const struct nn_layer_kind nn_dense = {
	.name = "dense",
	.sources = 1,
	.options = {"units"},
	.may_relu = true,
	.plan = dense_plan,
	.forward = dense_forward,
	.backward = dense_backward,
};
