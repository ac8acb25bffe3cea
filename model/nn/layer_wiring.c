/*
 * Layers that only move values.
 *   input rows=N steps=N channels=N   filled by the caller
 *   concat FIRST SECOND               both flattened, end to end
 *   stack FIRST SECOND                SECOND, with a channel before its own that holds FIRST
 *   transpose SOURCE                  swaps a sequence's steps and channels
 *   last SOURCE                       a sequence's last step
 *   flatten SOURCE                    all its values, as one vector
 */
#include <string.h>

#include "model/nn/linear.h"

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

static int stack_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = layer->sources[1]->shape;
	layer->shape.channels++;
	return nn_shape_size(layer->sources[0]->shape) == nn_shape_positions(layer->shape)
		       ? 0
		       : fail(err,
			      "its first source needs a value for each position of its second");
}

/* Each position of the output takes an equal share of the first source, then of the second. */
static void join_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = nn_shape_positions(layer->shape);
	float *out = pass->out;

	for (size_t i = 0; i < 2; i++) {
		size_t size = nn_shape_size(layer->sources[i]->shape) / positions;

		for (size_t p = 0; p < pass->batch * positions; p++)
			memcpy(out + p * layer->shape.channels, pass->in[i] + p * size,
			       size * sizeof(float));
		out += size;
	}
}

static void join_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = nn_shape_positions(layer->shape);
	const float *d_out = pass->d_out;

	for (size_t i = 0; i < 2; i++) {
		size_t size = nn_shape_size(layer->sources[i]->shape) / positions;

		for (size_t p = 0; pass->d_in[i] && p < pass->batch * positions; p++)
			nn_accumulate(pass->d_in[i] + p * size, d_out + p * layer->shape.channels,
				      size);
		d_out += size;
	}
}

const struct nn_layer_kind nn_concat = {
	.name = "concat",
	.sources = 2,
	.plan = concat_plan,
	.forward = join_forward,
	.backward = join_backward,
};

const struct nn_layer_kind nn_stack = {
	.name = "stack",
	.sources = 2,
	.plan = stack_plan,
	.forward = join_forward,
	.backward = join_backward,
};

static int transpose_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;

	layer->shape = (struct nn_shape){1, in.channels, nn_shape_positions(in)};
	layer->scratch = nn_shape_size(in);
	return 0;
}

static void transpose_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = layer->scratch, rows = layer->shape.channels, cols = layer->shape.steps;

	for (size_t b = 0; b < pass->batch; b++)
		nn_transposed(pass->out + b * size, pass->in[0] + b * size, rows, cols, cols);
}

static void transpose_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = layer->scratch, rows = layer->shape.steps, cols = layer->shape.channels;

	for (size_t b = 0; pass->d_in[0] && b < pass->batch; b++) {
		nn_transposed(pass->scratch, pass->d_out + b * size, rows, cols, cols);
		nn_accumulate(pass->d_in[0] + b * size, pass->scratch, size);
	}
}

const struct nn_layer_kind nn_transpose = {
	.name = "transpose",
	.sources = 1,
	.plan = transpose_plan,
	.forward = transpose_forward,
	.backward = transpose_backward,
};

static int last_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = (struct nn_shape){1, 1, layer->sources[0]->shape.channels};
	return 0;
}

static int flatten_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = (struct nn_shape){1, 1, nn_shape_size(layer->sources[0]->shape)};
	return 0;
}

/* Both keep as many values from the end of each sample as they have channels. */
static void last_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = nn_shape_size(layer->sources[0]->shape), n = layer->shape.channels;

	for (size_t b = 0; b < pass->batch; b++)
		memcpy(pass->out + b * n, pass->in[0] + (b + 1) * size - n, n * sizeof(float));
}

static void last_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = nn_shape_size(layer->sources[0]->shape), n = layer->shape.channels;

	for (size_t b = 0; pass->d_in[0] && b < pass->batch; b++)
		nn_accumulate(pass->d_in[0] + (b + 1) * size - n, pass->d_out + b * n, n);
}

const struct nn_layer_kind nn_last = {
	.name = "last",
	.sources = 1,
	.plan = last_plan,
	.forward = last_forward,
	.backward = last_backward,
};

const struct nn_layer_kind nn_flatten = {
	.name = "flatten",
	.sources = 1,
	.plan = flatten_plan,
	.forward = last_forward,
	.backward = last_backward,
};
