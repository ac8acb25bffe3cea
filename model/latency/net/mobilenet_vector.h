/* The fused MobileNet, written once for any width. Include a vector_*.h first. */
#ifndef MODEL_LATENCY_NET_MOBILENET_VECTOR_H
#define MODEL_LATENCY_NET_MOBILENET_VECTOR_H

#include <string.h>

#include "model/latency/net/mobilenet.h"

#define CHANNELS ((size_t)16)
#define UNITS ((size_t)NET_HIDDEN_UNITS)
#define ACROSS (CHANNELS / LANES)

/* Steps at a time. With AVX2 that is ten sums in flight, and R = 20 halves twice into whole tiles.
 */
#define TILE ((size_t)5)

/* A last tile may run over, and the two steps after a sequence are zeros. */
#define ROOM ((WINDOW_DEPTH + 2 * TILE + 2) * CHANNELS)

SPECIALISED void pointwise_tile(struct mobilenet_layer layer, const float *in, size_t depth,
				float *out)
{
	vector sum[TILE][ACROSS];

	UNROLLED
	for (size_t i = 0; i < TILE * ACROSS; i++)
		sum[i / ACROSS][i % ACROSS] = vector_load(layer.bias + i % ACROSS * LANES);
	UNROLLED
	for (size_t k = 0; k < depth; k++) {
		UNROLLED
		for (size_t i = 0; i < TILE * ACROSS; i++)
			sum[i / ACROSS][i % ACROSS] = vector_fma(
				vector_of(in[i / ACROSS * depth + k]),
				vector_load(layer.weight + k * CHANNELS + i % ACROSS * LANES),
				sum[i / ACROSS][i % ACROSS]);
	}
	UNROLLED
	for (size_t i = 0; i < TILE * ACROSS; i++)
		vector_store(out + i * LANES, vector_relu(sum[i / ACROSS][i % ACROSS]));
}

static void stem(struct mobilenet_layer layer, const float *in, size_t steps, float *out)
{
	for (size_t step = 0; step < steps; step += TILE)
		pointwise_tile(layer, in + step * STEP_FEATURES, STEP_FEATURES,
			       out + step * CHANNELS);
}

/* A depthwise and a pointwise convolution. Returns the steps that are left. */
static size_t block(const struct mobilenet_layer layers[2], float *in, size_t steps, float *out)
{
	_Alignas(64) float mixed[ROOM / 2];
	size_t left = (steps + 1) / 2;

	memset(in + steps * CHANNELS, 0, 2 * CHANNELS * sizeof(float));
	for (size_t c = 0; c < CHANNELS; c += LANES) {
		vector bias = vector_load(layers->bias + c),
		       first = vector_load(layers->weight + c);
		vector second = vector_load(layers->weight + CHANNELS + c);
		vector third = vector_load(layers->weight + 2 * CHANNELS + c);
		size_t step = 0;

		for (const float *at = in + c; step < left; step++, at += 2 * CHANNELS)
			vector_store(
				mixed + step * CHANNELS + c,
				vector_fma(vector_load(at + 2 * CHANNELS), third,
					   vector_fma(vector_load(at + CHANNELS), second,
						      vector_fma(vector_load(at), first, bias))));
		for (; step % TILE; step++)
			vector_store(mixed + step * CHANNELS + c, bias);
	}
	for (size_t step = 0; step < left; step += TILE)
		pointwise_tile(layers[1], mixed + step * CHANNELS, CHANNELS, out + step * CHANNELS);
	return left;
}

/* One vector through a layer of UNITS. Eight sums, over alternate inputs, hide each other's
 * latency. */
static void dense(struct mobilenet_layer layer, const float *in, size_t depth, float *out)
{
	enum { WIDE = UNITS / LANES, WAYS = 8 / WIDE };
	vector sum[8];
	size_t k = 0;

	UNROLLED
	for (size_t i = 0; i < 8; i++)
		sum[i] = i < WIDE ? vector_load(layer.bias + i * LANES) : vector_of(0);
	for (; k + WAYS <= depth; k += WAYS) {
		UNROLLED
		for (size_t i = 0; i < 8; i++)
			sum[i] = vector_fma(vector_of(in[k + i / WIDE]),
					    vector_load(layer.weight + k * UNITS + i * LANES),
					    sum[i]);
	}
	for (; k < depth; k++) {
		UNROLLED
		for (size_t i = 0; i < WIDE; i++)
			sum[i] = vector_fma(vector_of(in[k]),
					    vector_load(layer.weight + k * UNITS + i * LANES),
					    sum[i]);
	}
	UNROLLED
	for (size_t i = WIDE; i < 8; i++)
		sum[i % WIDE] = vector_add(sum[i % WIDE], sum[i]);
	UNROLLED
	for (size_t i = 0; i < WIDE; i++)
		vector_store(out + i * LANES, vector_relu(sum[i]));
}

SPECIALISED void finish(const struct mobilenet *net, const float *hidden, float *outputs)
{
	UNROLLED
	for (size_t o = 0; o < OUTPUTS; o++) {
		vector sum = vector_of(0);

		UNROLLED
		for (size_t u = 0; u < UNITS; u += LANES)
			sum = vector_fma(vector_load(hidden + u), vector_load(net->last[o] + u),
					 sum);
		outputs[o] = net->layers[LAST].bias[o] + vector_total(sum);
	}
}

/* The loops over the features are plain C, which the compiler vectorises. */
SPECIALISED void fused_verdict(const struct mobilenet *net, const struct window *window,
			       int64_t now_ns, float *outputs, float *context)
{
	_Alignas(64) float steps[MOBILENET_ROOM], disk[UNITS], first[ROOM], second[ROOM],
		hidden[UNITS];
	size_t count = net->history * STEP_FEATURES, whole = (count + LANES - 1) / LANES * LANES;

	memset(disk + UNITS / 2, 0, sizeof(disk) / 2);
	features_fill_disk(window, now_ns, disk);
	features_fill_plain_steps(window, net->history, now_ns, steps);
	memset(steps + count, 0, (TILE - 1) * STEP_FEATURES * sizeof(float));
	for (size_t i = 0; i < UNITS; i++)
		disk[i] = feature_scaled(disk[i], net->centre[count + i], net->scale[count + i]);
	for (size_t i = 0; i < whole; i++)
		steps[i] = feature_scaled(feature_log(steps[i]), net->centre[i], net->scale[i]);

	stem(net->layers[STEM], steps, net->history, first);
	size_t left = block(net->layers + DEPTH2, second,
			    block(net->layers + DEPTH1, first, net->history, second), first);
	dense(net->layers[LOAD], disk, DISK_FEATURES, first + left * CHANNELS);
	dense(net->layers[HIDDEN], first, left * CHANNELS + UNITS, hidden);
	finish(net, hidden, outputs);
	memcpy(context, hidden, sizeof(hidden));
	memcpy(context + UNITS, disk, DISK_FEATURES * sizeof(float));
}

_Static_assert(DISK_FEATURES > UNITS / 2 && DISK_FEATURES <= UNITS,
	       "the disk's features are padded to UNITS");

#endif
