/*
 * depthwise SOURCE taps=N stride=N: convolves each channel by itself along a sequence. Output t
 * starts at step t * stride, and steps past the end count as zero.
 */
#include "model/nn/layer.h"

enum { TAPS, STRIDE };
enum { WEIGHT, BIAS };

static int depthwise_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t taps = layer->options[TAPS], stride = layer->options[STRIDE];

	if (in.rows != 1)
		return fail(err, "depthwise takes a sequence, and its source has %zu rows",
			    in.rows);
	layer->shape = (struct nn_shape){1, (in.steps + stride - 1) / stride, in.channels};
	layer->tensors[WEIGHT] = (struct nn_tensor){"weight", taps, in.channels, taps, 0};
	layer->tensors[BIAS] = (struct nn_tensor){"bias", 1, in.channels, 0, 0};
	return 0;
}

static size_t taps_from(const struct nn_layer *layer, size_t first_step)
{
	size_t left = layer->sources[0]->shape.steps - first_step;

	return left < layer->options[TAPS] ? left : layer->options[TAPS];
}

static void depthwise_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t channels = layer->shape.channels, steps = layer->sources[0]->shape.steps;
	struct nn_channelwise sum = {
		.channels = channels,
		.a_step = channels,
		.b = pass->weights[WEIGHT],
		.b_step = channels,
		.start = pass->weights[BIAS],
		.relu = layer->relu,
		.out = pass->out,
	};

	for (size_t sample = 0; sample < pass->batch; sample++) {
		for (size_t first = 0; first < steps; first += layer->options[STRIDE]) {
			sum.a = pass->in[0] + (sample * steps + first) * channels;
			sum.count = taps_from(layer, first);
			pass->kernels->channelwise(&sum);
			sum.out += channels;
		}
	}
}

static void multiply_into(float *restrict sum, const float *a, const float *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sum[i] += a[i] * b[i];
}

static void depthwise_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t channels = layer->shape.channels, steps = layer->sources[0]->shape.steps;
	const float *d_out = pass->d_out;

	for (size_t sample = 0; sample < pass->batch; sample++) {
		for (size_t first = 0; first < steps; first += layer->options[STRIDE]) {
			for (size_t tap = 0; tap < taps_from(layer, first); tap++) {
				size_t in = (sample * steps + first + tap) * channels;

				multiply_into(pass->d_weights[WEIGHT] + tap * channels, d_out,
					      pass->in[0] + in, channels);
				if (pass->d_in[0])
					multiply_into(pass->d_in[0] + in, d_out,
						      pass->weights[WEIGHT] + tap * channels,
						      channels);
			}
			nn_accumulate(pass->d_weights[BIAS], d_out, channels);
			d_out += channels;
		}
	}
}

const struct nn_layer_kind nn_depthwise = {
	.name = "depthwise",
	.sources = 1,
	.options = {"taps", "stride"},
	.may_relu = true,
	.plan = depthwise_plan,
	.forward = depthwise_forward,
	.backward = depthwise_backward,
};
