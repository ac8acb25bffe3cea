/*
 * Attention over a sequence.
 *   attention SOURCE heads=N   a Transformer's. Each step's channels hold, for each head in turn,
 *                              a query, a key and a value.
 *   importance SOURCE          SiaDFP's: one weight for each step, averaging 1.
 */
#include <math.h>
#include <string.h>

#include "model/nn/linear.h"

/* Each of `rows` runs of `count` scores becomes weights that add up to `total`. */
static void softmax(const struct nn_kernels *kernels, float *scores, size_t rows, size_t count,
		    float scale, float total)
{
	for (float *row = scores; row < scores + rows * count; row += count) {
		float most = row[0];

		for (size_t i = 1; i < count; i++)
			most = row[i] > most ? row[i] : most;
		for (size_t i = 0; i < count; i++)
			row[i] = (row[i] - most) * scale;
	}
	kernels->exponential(scores, rows * count);
	for (float *row = scores; row < scores + rows * count; row += count) {
		float sum = 0;

		for (size_t i = 0; i < count; i++)
			sum += row[i];
		for (size_t i = 0; i < count; i++)
			row[i] *= total / sum;
	}
}

/* Turns one run's gradient by its weights into that by its scores. */
static void softmax_backward(float *d, const float *weights, size_t count, float scale, float total)
{
	float mean = nn_dot(d, weights, count) / total;

	for (size_t i = 0; i < count; i++)
		d[i] = scale * weights[i] * (d[i] - mean);
}

static int attention_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;
	size_t heads = layer->options[0];

	if (in.rows != 1 || in.channels % (3 * heads))
		return fail(err, "attention takes a sequence whose channels divide by %zu",
			    3 * heads);
	layer->shape = (struct nn_shape){1, in.steps, in.channels / 3};
	layer->memory = heads * in.steps * in.steps;
	layer->scratch = in.steps * (in.steps + 2 * in.channels / 3 / heads);
	return 0;
}

/* out[rows][cols] = left * right, where left's rows are `left_row` apart. */
static void multiply(const struct nn_pass *pass, size_t rows, size_t cols, size_t depth,
		     const float *left, size_t left_row, const float *right, float *out)
{
	memset(out, 0, rows * cols * sizeof(float));
	pass->kernels->product(&(struct nn_product){rows, cols, depth, left, left_row, 1, right,
						    out, cols, false, out});
}

/* The products run along the steps, which are more than a head's channels. */
static void attention_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t steps = layer->shape.steps, channels = layer->shape.channels;
	size_t heads = layer->options[0], width = channels / heads;
	float *part = pass->scratch, *mixed = part + width * steps, *turned = mixed + width * steps;

	for (size_t i = 0; i < pass->batch * heads; i++) {
		size_t at = i / heads * steps * channels + i % heads * width;
		const float *query = pass->in[0] + 3 * at;
		float *weights = pass->memory + i * steps * steps;

		nn_transposed(part, query + width, steps, width, 3 * channels);
		multiply(pass, steps, steps, width, query, 3 * channels, part, weights);
		softmax(pass->kernels, weights, steps, steps, 1 / sqrtf((float)width), 1);
		nn_transposed(part, query + 2 * width, steps, width, 3 * channels);
		nn_transposed(turned, weights, steps, steps, steps);
		multiply(pass, width, steps, steps, part, steps, turned, mixed);
		for (size_t t = 0; t < steps; t++)
			for (size_t c = 0; c < width; c++)
				pass->out[at + t * channels + c] = mixed[c * steps + t];
	}
}

static void attention_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t steps = layer->shape.steps, channels = layer->shape.channels;
	size_t heads = layer->options[0], width = channels / heads, row = 3 * channels;
	float *d_scores = pass->scratch, *values = d_scores + steps * steps;

	for (size_t i = 0; pass->d_in[0] && i < pass->batch * heads; i++) {
		size_t at = i / heads * steps * channels + i % heads * width;
		const float *in = pass->in[0] + 3 * at, *d_out = pass->d_out + at;
		float *d_in = pass->d_in[0] + 3 * at;

		nn_transposed(values, in + 2 * width, steps, width, row);
		multiply(pass, steps, steps, width, d_out, channels, values, d_scores);
		for (size_t t = 0; t < steps; t++) {
			const float *weights = pass->memory + (i * steps + t) * steps;
			float *d = d_scores + t * steps;

			softmax_backward(d, weights, steps, 1 / sqrtf((float)width), 1);
			for (size_t s = 0; s < steps; s++) {
				nn_add_scaled(d_in + t * row, in + s * row + width, d[s], width);
				nn_add_scaled(d_in + s * row + width, in + t * row, d[s], width);
				nn_add_scaled(d_in + s * row + 2 * width, d_out + t * channels,
					      weights[s], width);
			}
		}
	}
}

const struct nn_layer_kind nn_attention = {
	.name = "attention",
	.sources = 1,
	.options = {"heads"},
	.plan = attention_plan,
	.forward = attention_forward,
	.backward = attention_backward,
};

enum { QUERY, QUERY_BIAS, KEY, KEY_BIAS };

static int importance_plan(struct nn_layer *layer, struct error *err)
{
	struct nn_shape in = layer->sources[0]->shape;

	if (in.rows != 1)
		return fail(err, "importance takes a sequence, and its source has %zu rows",
			    in.rows);
	layer->shape = (struct nn_shape){1, in.steps, 1};
	layer->tensors[QUERY] = (struct nn_tensor){"query", 1, in.steps, in.steps, 0};
	layer->tensors[QUERY_BIAS] = (struct nn_tensor){"query_bias", 1, in.channels, 0, 0};
	layer->tensors[KEY] = (struct nn_tensor){"key", in.channels, in.channels, in.channels, 0};
	layer->tensors[KEY_BIAS] = (struct nn_tensor){"key_bias", 1, in.channels, 0, 0};
	layer->memory = (1 + in.steps) * in.channels; /* the query, then the keys */
	layer->scratch = layer->memory + in.steps + in.channels * in.channels;
	return 0;
}

/* Equations 3 and 4: the query sums up the steps, and each step's key is matched against it. */
static void importance_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t steps = layer->shape.steps, channels = layer->sources[0]->shape.channels;

	for (size_t b = 0; b < pass->batch; b++) {
		const float *in = pass->in[0] + b * steps * channels;
		float *query = pass->memory + b * layer->memory, *keys = query + channels;

		nn_linear_forward((struct nn_linear){pass->kernels, 1, steps, channels,
						     pass->weights[QUERY], in},
				  pass->weights[QUERY_BIAS], false, query);
		nn_linear_forward(nn_linear_of(layer, pass, KEY, in, steps),
				  pass->weights[KEY_BIAS], false, keys);
		pass->kernels->tanh(query, layer->memory);
		for (size_t t = 0; t < steps; t++)
			pass->out[b * steps + t] = nn_dot(query, keys + t * channels, channels);
	}
	softmax(pass->kernels, pass->out, pass->batch, steps, 1, (float)steps);
}

static void importance_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t steps = layer->shape.steps, channels = layer->sources[0]->shape.channels;
	float *d_query = pass->scratch, *d_keys = d_query + channels;
	float *d_scores = d_query + layer->memory;

	for (size_t b = 0; b < pass->batch; b++) {
		const float *in = pass->in[0] + b * steps * channels;
		const float *query = pass->memory + b * layer->memory, *keys = query + channels;
		struct nn_linear map = nn_linear_of(layer, pass, KEY, in, steps);

		memcpy(d_scores, pass->d_out + b * steps, steps * sizeof(float));
		softmax_backward(d_scores, pass->out + b * steps, steps, 1, (float)steps);
		memset(d_query, 0, layer->memory * sizeof(float));
		for (size_t t = 0; t < steps; t++) {
			nn_add_scaled(d_query, keys + t * channels, d_scores[t], channels);
			nn_add_scaled(d_keys + t * channels, query, d_scores[t], channels);
		}
		for (size_t i = 0; i < layer->memory; i++)
			d_query[i] *= 1 - query[i] * query[i];
		nn_linear_learn(map, d_keys, pass->d_weights[KEY], pass->d_weights[KEY_BIAS]);
		nn_accumulate(pass->d_weights[QUERY_BIAS], d_query, channels);
		for (size_t t = 0; t < steps; t++)
			pass->d_weights[QUERY][t] += nn_dot(d_query, in + t * channels, channels);
		if (!pass->d_in[0])
			continue;
		float *d_in = pass->d_in[0] + b * steps * channels;
		nn_linear_pass_back(map, d_keys, d_in, d_scores + steps);
		for (size_t t = 0; t < steps; t++)
			nn_add_scaled(d_in + t * channels, d_query, pass->weights[QUERY][t],
				      channels);
	}
}

const struct nn_layer_kind nn_importance = {
	.name = "importance",
	.sources = 1,
	.plan = importance_plan,
	.forward = importance_forward,
	.backward = importance_backward,
};
