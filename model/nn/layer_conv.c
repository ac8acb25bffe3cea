/*
 * Layers that look at a neighbourhood, in an image of rows and steps or along a sequence.
 *   conv SOURCE filters=N taps=N   centred, with zeros beyond the edges
 *   maxpool SOURCE size=N          the greatest of each tile
 *   mean SOURCE                    over all positions
 */
#include <float.h>
#include <string.h>

#include "model/nn/linear.h"

enum { FILTERS, TAPS };
enum { WEIGHT, BIAS };

static size_t height_of(const struct nn_layer *layer)
{
	return layer->sources[0]->shape.rows > 1 ? layer->options[TAPS] : 1;
}

static int conv_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t filters = layer->options[FILTERS];
	size_t patch = height_of(layer) * layer->options[TAPS] * in.channels;

	if (layer->options[TAPS] % 2 == 0 || patch > NN_MAX_OPTION)
		return fail(err, "taps must be odd, and cover at most %d values", NN_MAX_OPTION);
	layer->shape = (struct nn_shape){in.rows, in.steps, filters};
	layer->tensors[WEIGHT] = (struct nn_tensor){"weight", patch, filters, patch, 0};
	layer->tensors[BIAS] = (struct nn_tensor){"bias", 1, filters, 0, 0};
	layer->memory = in.rows * in.steps * patch;
	layer->scratch = patch * filters + layer->memory;
	return 0;
}

/* One sample: copies `image` into a patch for each position, or else adds the patches to `d_image`.
 */
static void move_patches(const struct nn_layer *layer, float *patches, const float *image,
			 float *d_image)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t height = height_of(layer), taps = layer->options[TAPS], reach = taps / 2;

	for (size_t row = 0; row < in.rows; row++) {
		for (size_t step = 0; step < in.steps; step++) {
			size_t first = step > reach ? step - reach : 0;
			size_t end = step + reach < in.steps ? step + reach + 1 : in.steps;
			size_t count = (end - first) * in.channels;

			for (size_t y = 0; y < height; y++, patches += taps * in.channels) {
				size_t from = row + y - height / 2; /* wraps above the top edge */
				size_t at = (from * in.steps + first) * in.channels;
				float *part = patches + (first + reach - step) * in.channels;

				if (from < in.rows && image)
					memcpy(part, image + at, count * sizeof(float));
				else if (from < in.rows)
					nn_accumulate(d_image + at, part, count);
			}
		}
	}
}

/* What lies beyond the edges is never written, and the memory starts as zeros. */
static void conv_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t size = nn_shape_size(layer->sources[0]->shape);

	for (size_t b = 0; b < pass->batch; b++)
		move_patches(layer, pass->memory + b * layer->memory, pass->in[0] + b * size, NULL);
	nn_linear_forward(nn_linear_of(layer, pass, WEIGHT, pass->memory,
				       pass->batch * nn_shape_positions(layer->shape)),
			  pass->weights[BIAS], layer->relu, pass->out);
}

static void conv_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = nn_shape_positions(layer->shape);
	struct nn_linear map =
		nn_linear_of(layer, pass, WEIGHT, pass->memory, pass->batch * positions);

	nn_linear_learn(map, pass->d_out, pass->d_weights[WEIGHT], pass->d_weights[BIAS]);
	map.positions = positions;
	for (size_t b = 0; pass->d_in[0] && b < pass->batch; b++) {
		float *d_patches = memset(pass->scratch, 0, layer->memory * sizeof(float));

		nn_linear_pass_back(map, pass->d_out + b * nn_shape_size(layer->shape), d_patches,
				    d_patches + layer->memory);
		move_patches(layer, d_patches, NULL,
			     pass->d_in[0] + b * nn_shape_size(layer->sources[0]->shape));
	}
}

const struct nn_layer_kind nn_conv = {
	.name = "conv",
	.sources = 1,
	.options = {"filters", "taps"},
	.may_relu = true,
	.plan = conv_plan,
	.forward = conv_forward,
	.backward = conv_backward,
};

static int maxpool_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t size = layer->options[0];

	layer->shape = (struct nn_shape){(in.rows + size - 1) / size, (in.steps + size - 1) / size,
					 in.channels};
	layer->scratch = nn_shape_size(layer->shape);
	return 0;
}

static void keep_greater(float *restrict most, const float *restrict values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		most[i] = values[i] > most[i] ? values[i] : most[i];
}

/* Of equal values, the first takes the whole gradient. */
static void hand_back(float *restrict d_in, float *restrict d_left, const float *in,
		      const float *most, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		float share = in[i] == most[i] ? d_left[i] : 0;

		d_in[i] += share;
		d_left[i] -= share;
	}
}

static void visit_tiles(const struct nn_layer *layer, const struct nn_pass *pass, size_t sample,
			bool backward)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t size = layer->options[0], at = sample * nn_shape_size(in);
	float *out = pass->out + sample * nn_shape_size(layer->shape);

	for (size_t row = 0; row < in.rows; row++) {
		size_t tile = row / size * layer->shape.steps * in.channels;

		for (size_t step = 0; step < in.steps; tile += in.channels) {
			for (size_t i = 0; i < size && step < in.steps;
			     i++, step++, at += in.channels)
				if (backward)
					hand_back(pass->d_in[0] + at, pass->scratch + tile,
						  pass->in[0] + at, out + tile, in.channels);
				else
					keep_greater(out + tile, pass->in[0] + at, in.channels);
		}
	}
}

static void maxpool_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	for (size_t i = 0; i < pass->batch * nn_shape_size(layer->shape); i++)
		pass->out[i] = -FLT_MAX;
	for (size_t b = 0; b < pass->batch; b++)
		visit_tiles(layer, pass, b, false);
}

static void maxpool_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	for (size_t b = 0; pass->d_in[0] && b < pass->batch; b++) {
		memcpy(pass->scratch, pass->d_out + b * layer->scratch,
		       layer->scratch * sizeof(float));
		visit_tiles(layer, pass, b, true);
	}
}

const struct nn_layer_kind nn_maxpool = {
	.name = "maxpool",
	.sources = 1,
	.options = {"size"},
	.plan = maxpool_plan,
	.forward = maxpool_forward,
	.backward = maxpool_backward,
};

static int mean_plan(struct nn_layer *layer, struct error *err)
{
	layer->shape = (struct nn_shape){1, 1, layer->sources[0]->shape.channels};
	return 0;
}

static void mean_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = nn_shape_positions(layer->sources[0]->shape), n = layer->shape.channels;

	memset(pass->out, 0, pass->batch * n * sizeof(float));
	for (size_t p = 0; p < pass->batch * positions; p++)
		nn_add_scaled(pass->out + p / positions * n, pass->in[0] + p * n,
			      1 / (float)positions, n);
}

static void mean_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t positions = nn_shape_positions(layer->sources[0]->shape), n = layer->shape.channels;

	for (size_t p = 0; pass->d_in[0] && p < pass->batch * positions; p++)
		nn_add_scaled(pass->d_in[0] + p * n, pass->d_out + p / positions * n,
			      1 / (float)positions, n);
}

const struct nn_layer_kind nn_mean = {
	.name = "mean",
	.sources = 1,
	.plan = mean_plan,
	.forward = mean_forward,
	.backward = mean_backward,
};
