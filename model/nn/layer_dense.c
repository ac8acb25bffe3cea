/*
 * dense SOURCE units=N: mixes the channels at each position. On a sequence, a pointwise
 * convolution.
 */
#include "model/nn/linear.h"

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

static struct nn_linear map_of(const struct nn_layer *layer, const struct nn_pass *pass)
{
	return nn_linear_of(layer, pass, WEIGHT, pass->in[0],
			    pass->batch * nn_shape_positions(layer->shape));
}

static void dense_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	nn_linear_forward(map_of(layer, pass), pass->weights[BIAS], layer->relu, pass->out);
}

static void dense_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	nn_linear_learn(map_of(layer, pass), pass->d_out, pass->d_weights[WEIGHT],
			pass->d_weights[BIAS]);
	if (pass->d_in[0])
		nn_linear_pass_back(map_of(layer, pass), pass->d_out, pass->d_in[0], pass->scratch);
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
