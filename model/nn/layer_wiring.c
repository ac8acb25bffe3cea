/*
 * Layers that only move values.
 *   input rows=N steps=N channels=N   filled by the caller
 *   concat FIRST SECOND               both flattened, end to end
 */
#include <string.h>

#include "model/nn/layer.h"

static int input_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = (struct nn_shape){layer->options[0], layer->options[1], layer->options[2]};
	return 0;
}

const struct nn_layer_kind nn_input = {
	.name = "input",
	.options = {"rows", "steps", "channels"},
	.plan = input_plan,
};

static int concat_plan(struct nn_layer *layer, struct error *err)
{
	size_t size =
		nn_shape_size(layer->sources[0]->shape) + nn_shape_size(layer->sources[1]->shape);

	layer->shape = (struct nn_shape){1, 1, size};
	return 0;
}

static void concat_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	float *out = pass->out;

	for (size_t sample = 0; sample < pass->batch; sample++) {
		for (size_t i = 0; i < 2; i++) {
			size_t size = nn_shape_size(layer->sources[i]->shape);

			memcpy(out, pass->in[i] + sample * size, size * sizeof(float));
			out += size;
		}
	}
}

static void concat_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	const float *d_out = pass->d_out;

	for (size_t sample = 0; sample < pass->batch; sample++) {
		for (size_t i = 0; i < 2; i++) {
			size_t size = nn_shape_size(layer->sources[i]->shape);

			if (pass->d_in[i])
				nn_accumulate(pass->d_in[i] + sample * size, d_out, size);
			d_out += size;
		}
	}
}

const struct nn_layer_kind nn_concat = {
	.name = "concat",
	.sources = 2,
	.plan = concat_plan,
	.forward = concat_forward,
	.backward = concat_backward,
};
