/*
 * Layers that work on each position by itself.
 *   add FIRST SECOND        of one shape
 *   multiply FIRST SECOND   sequences; SECOND may have one step or one channel, which is repeated
 *   position SOURCE         adds a learned value to each, so that attention can tell steps apart
 *   logistic SOURCE         for a gate
 *   norm SOURCE             layer normalisation over the channels
 */
#include <math.h>
#include <string.h>

#include "model/nn/layer.h"

#define NORM_EPSILON 1e-3F

static int add_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = layer->sources[0]->shape;
	return memcmp(&layer->shape, &layer->sources[1]->shape, sizeof(layer->shape)) == 0
		       ? 0
		       : fail(err, "its sources differ in shape");
}

static void add_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t count = pass->batch * nn_shape_size(layer->shape);

	for (size_t i = 0; i < count; i++) {
		float sum = pass->in[0][i] + pass->in[1][i];

		pass->out[i] = layer->relu && sum < 0 ? 0 : sum;
	}
}

static void add_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	for (size_t i = 0; i < layer->kind->sources; i++)
		if (pass->d_in[i])
			nn_accumulate(pass->d_in[i], pass->d_out,
				      pass->batch * nn_shape_size(layer->shape));
}

const struct nn_layer_kind nn_add = {
	.name = "add",
	.sources = 2,
	.may_relu = true,
	.plan = add_plan,
	.forward = add_forward,
	.backward = add_backward,
};

static int multiply_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape shape = layer->sources[0]->shape, by = layer->sources[1]->shape;

	layer->shape = shape;
	if (shape.rows != 1 || by.rows != 1 || (by.steps != 1 && by.steps != shape.steps) ||
	    (by.channels != 1 && by.channels != shape.channels))
		return fail(err, "its second source does not fit its first");
	return 0;
}

/* Where the factors for a step of a sample start. */
static size_t factors_at(const struct nn_layer *layer, size_t sample, size_t step)
{
	struct nn_shape by = layer->sources[1]->shape;

	return (sample * by.steps + (by.steps > 1 ? step : 0)) * by.channels;
}

static void multiply_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t each = layer->sources[1]->shape.channels > 1, i = 0;

	for (size_t b = 0; b < pass->batch; b++) {
		for (size_t t = 0; t < layer->shape.steps; t++) {
			const float *by = pass->in[1] + factors_at(layer, b, t);

			for (size_t c = 0; c < layer->shape.channels; c++, i++)
				pass->out[i] = pass->in[0][i] * by[c * each];
		}
	}
}

static void multiply_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t each = layer->sources[1]->shape.channels > 1, i = 0;

	for (size_t b = 0; b < pass->batch; b++) {
		for (size_t t = 0; t < layer->shape.steps; t++) {
			size_t at = factors_at(layer, b, t);

			for (size_t c = 0; c < layer->shape.channels; c++, i++, at += each) {
				if (pass->d_in[0])
					pass->d_in[0][i] += pass->d_out[i] * pass->in[1][at];
				if (pass->d_in[1])
					pass->d_in[1][at] += pass->d_out[i] * pass->in[0][i];
			}
		}
	}
}

const struct nn_layer_kind nn_multiply = {
	.name = "multiply",
	.sources = 2,
	.plan = multiply_plan,
	.forward = multiply_forward,
	.backward = multiply_backward,
};

static int position_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;

	layer->shape = in;
	layer->tensors[0] =
		(struct nn_tensor){"offset", nn_shape_positions(in), in.channels, in.channels, 0};
	return 0;
}

static void position_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = nn_shape_size(layer->shape);

	memcpy(pass->out, pass->in[0], pass->batch * size * sizeof(float));
	for (size_t b = 0; b < pass->batch; b++)
		nn_accumulate(pass->out + b * size, pass->weights[0], size);
}

static void position_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = nn_shape_size(layer->shape);

	add_backward(layer, pass);
	for (size_t b = 0; b < pass->batch; b++)
		nn_accumulate(pass->d_weights[0], pass->d_out + b * size, size);
}

const struct nn_layer_kind nn_position = {
	.name = "position",
	.sources = 1,
	.plan = position_plan,
	.forward = position_forward,
	.backward = position_backward,
};

/* It has no gain or bias of its own: the dense layer that follows one has both. */
static int norm_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = layer->sources[0]->shape;
	layer->memory = nn_shape_positions(layer->shape);
	return 0;
}

static float mean_of(const float *values, size_t count)
{
	float sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum / (float)count;
}

static void norm_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t n = layer->shape.channels;

	for (size_t p = 0; p < pass->batch * layer->memory; p++) {
		float *out = pass->out + p * n, mean = mean_of(pass->in[0] + p * n, n);

		for (size_t c = 0; c < n; c++)
			out[c] = pass->in[0][p * n + c] - mean;
		float scale = 1 / sqrtf(nn_dot(out, out, n) / (float)n + NORM_EPSILON);
		for (size_t c = 0; c < n; c++)
			out[c] *= scale;
		pass->memory[p] = scale;
	}
}

static void norm_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t n = layer->shape.channels;

	for (size_t p = 0; pass->d_in[0] && p < pass->batch * layer->memory; p++) {
		const float *out = pass->out + p * n, *d_out = pass->d_out + p * n;
		float mean = mean_of(d_out, n), along = nn_dot(d_out, out, n) / (float)n;

		for (size_t c = 0; c < n; c++)
			pass->d_in[0][p * n + c] +=
				pass->memory[p] * (d_out[c] - mean - out[c] * along);
	}
}

const struct nn_layer_kind nn_norm = {
	.name = "norm",
	.sources = 1,
	.plan = norm_plan,
	.forward = norm_forward,
	.backward = norm_backward,
};

static int logistic_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = layer->sources[0]->shape;
	return 0;
}

static void logistic_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t count = pass->batch * nn_shape_size(layer->shape);

	pass->kernels->logistic(memcpy(pass->out, pass->in[0], count * sizeof(float)), count);
}

static void logistic_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	for (size_t i = 0; pass->d_in[0] && i < pass->batch * nn_shape_size(layer->shape); i++)
		pass->d_in[0][i] += pass->d_out[i] * pass->out[i] * (1 - pass->out[i]);
}

const struct nn_layer_kind nn_logistic = {
	.name = "logistic",
	.sources = 1,
	.plan = logistic_plan,
	.forward = logistic_forward,
	.backward = logistic_backward,
};
