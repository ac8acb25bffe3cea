/*
 * One verdict of our own net, from the window to the outputs, in one function for each instruction
 * set. Its sizes are constants, so its sums stay in registers. It is tested against the plain
 * layers in model/nn.
 */
#ifndef MODEL_LATENCY_NET_MOBILENET_H
#define MODEL_LATENCY_NET_MOBILENET_H

#include "model/latency/net/model.h"

enum { STEM, DEPTH1, POINT1, DEPTH2, POINT2, LOAD, HIDDEN, LAST, MOBILENET_LAYERS };

#define MOBILENET_ROOM ((FEATURES_MAX + 63) / 16 * 16)

struct mobilenet {
	size_t history;
	struct mobilenet_layer {
		const float *weight, *bias; /* the model's own */
	} layers[MOBILENET_LAYERS];

	/* The last layer's weights, an output at a time; and the scaling, for every feature. */
	float last[OUTPUTS][32];
	float centre[MOBILENET_ROOM], scale[MOBILENET_ROOM];
};

typedef void mobilenet_fn(const struct mobilenet *net, const struct window *window, int64_t now_ns,
			  float outputs[OUTPUTS], float context[HEAD_CONTEXT]);

mobilenet_fn mobilenet_avx2, mobilenet_avx512, mobilenet_neon;

/* The model must outlive `net`. NULL for a net of another shape, or for the portable kernels. */
mobilenet_fn *mobilenet_prepare(struct mobilenet *net, const struct latency_model *model,
				const struct nn_kernels *kernels);

#endif
