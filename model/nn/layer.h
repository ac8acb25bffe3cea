/*
 * What a kind of layer has to provide. To add one, write a struct nn_layer_kind in a file of its
 * own, list it in net.c, and put it in a net in tests/model/nn/gradient_test.c.
 */
#ifndef MODEL_NN_LAYER_H
#define MODEL_NN_LAYER_H

#include "base/error.h"
#include "model/nn/kernels.h"

#define NN_MAX_NAME 24
#define NN_MAX_SOURCES 2
#define NN_MAX_OPTIONS 3
#define NN_MAX_OPTION 4096
#define NN_MAX_TENSORS 4

/* One sample's values, channels last. A sequence has one row; a vector also has one step. */
struct nn_shape {
	size_t rows, steps, channels;
};

static inline size_t nn_shape_positions(struct nn_shape shape)
{
	return shape.rows * shape.steps;
}

static inline size_t nn_shape_size(struct nn_shape shape)
{
	return shape.rows * shape.steps * shape.channels;
}

/* A learned matrix, or with one row a vector: a slice of the net's one array of weights. */
struct nn_tensor {
	const char *name;
	size_t rows, cols;
	size_t fan_in; /* sets the spread of its first values; 0 starts it at zero */
	size_t offset;
};

struct nn_layer {
	char name[NN_MAX_NAME];
	const struct nn_layer_kind *kind;
	const struct nn_layer *sources[NN_MAX_SOURCES];
	size_t options[NN_MAX_OPTIONS]; /* in the order of the kind's option names */
	bool relu;

	/* Set by the kind's plan(). */
	struct nn_shape shape;
	struct nn_tensor tensors[NN_MAX_TENSORS];
	size_t memory;	/* floats a sample that forward() keeps for backward(), such as gates */
	size_t scratch; /* floats that either may use as it likes */
};

/* The arrays for one layer's turn. Those that go by sample hold `batch` samples end to end. */
struct nn_pass {
	const struct nn_kernels *kernels;
	size_t batch;
	const float *in[NN_MAX_SOURCES];
	const float *weights[NN_MAX_TENSORS];
	float *out, *memory, *scratch;

	/* Backward only. Gradients are added to, never set. `d_in` is NULL for a net's input. */
	const float *d_out;
	float *d_in[NN_MAX_SOURCES];
	float *d_weights[NN_MAX_TENSORS];
};

struct nn_layer_kind {
	const char *name;
	size_t sources;
	const char *options[NN_MAX_OPTIONS];
	bool may_relu; /* forward() applies it; `d_out` reaches backward() with it undone */
	int (*plan)(struct nn_layer *layer, struct error *err);
	void (*forward)(const struct nn_layer *layer, const struct nn_pass *pass);
	void (*backward)(const struct nn_layer *layer, const struct nn_pass *pass);
};

extern const struct nn_layer_kind nn_input, nn_concat, nn_stack, nn_transpose, nn_last, nn_flatten,
	nn_dense, nn_depthwise, nn_conv, nn_maxpool, nn_mean, nn_rnn, nn_gru, nn_lstm, nn_attention,
	nn_importance, nn_add, nn_multiply, nn_position, nn_norm, nn_logistic;

/* sum[i] += values[i]. Inline, so that the compiler vectorises it where it is used. */
static inline void nn_accumulate(float *restrict sum, const float *restrict values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sum[i] += values[i];
}

static inline void nn_add_scaled(float *restrict sum, const float *restrict values, float scale,
				 size_t count)
{
	for (size_t i = 0; i < count; i++)
		sum[i] += scale * values[i];
}

static inline float nn_dot(const float *a, const float *b, size_t count)
{
	float sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += a[i] * b[i];
	return sum;
}

#endif
