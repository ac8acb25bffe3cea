#include "model/nn/tape.h"

#include <stdlib.h>
#include <string.h>

struct nn_tape {
	const struct nn_net *net;
	size_t batch;
	float *gradients[NN_MAX_LAYERS]; /* of each layer's values; NULL for an input */
	struct nn_pass passes[];
};

static bool prepare_layer(struct nn_tape *tape, size_t index, size_t max_batch)
{
	const struct nn_net *net = tape->net;
	const struct nn_layer *layer = &net->layers[index];
	struct nn_pass *pass = &tape->passes[index];
	size_t size = max_batch * nn_shape_size(layer->shape);

	for (size_t i = 0; i < layer->kind->sources; i++) {
		ptrdiff_t source = layer->sources[i] - net->layers;

		pass->in[i] = tape->passes[source].out;
		pass->d_in[i] = tape->gradients[source];
	}
	for (size_t i = 0; i < NN_MAX_TENSORS; i++)
		pass->weights[i] = net->weights + layer->tensors[i].offset;
	pass->out = nn_floats(size);
	if (!layer->kind->backward)
		return pass->out;
	pass->d_out = tape->gradients[index] = nn_floats(size);
	pass->memory = nn_floats(max_batch * layer->memory);
	pass->scratch = nn_floats(layer->scratch);
	return pass->out && pass->d_out && pass->memory && pass->scratch;
}

struct nn_tape *nn_tape_new(const struct nn_net *net, size_t max_batch,
			    const struct nn_kernels *kernels)
{
	struct nn_tape *tape =
		calloc(1, sizeof(*tape) + net->layer_count * sizeof(tape->passes[0]));

	if (!tape)
		return NULL;
	tape->net = net;
	for (size_t i = 0; i < net->layer_count; i++) {
		tape->passes[i].kernels = kernels;
		if (!prepare_layer(tape, i, max_batch)) {
			nn_tape_free(tape);
			return NULL;
		}
	}
	return tape;
}

void nn_tape_free(struct nn_tape *tape)
{
	if (!tape)
		return;
	for (size_t i = 0; i < tape->net->layer_count; i++) {
		free(tape->gradients[i]);
		free(tape->passes[i].out);
		free(tape->passes[i].memory);
		free(tape->passes[i].scratch);
	}
	free(tape);
}

float *nn_values(const struct nn_tape *tape, const struct nn_layer *layer, size_t sample)
{
	return tape->passes[layer - tape->net->layers].out + sample * nn_shape_size(layer->shape);
}

const float *nn_forward(struct nn_tape *tape, size_t batch)
{
	const struct nn_net *net = tape->net;

	tape->batch = batch;
	for (size_t i = 0; i < net->layer_count; i++) {
		tape->passes[i].batch = batch;
		if (net->layers[i].kind->forward)
			net->layers[i].kind->forward(&net->layers[i], &tape->passes[i]);
	}
	return tape->passes[net->layer_count - 1].out;
}

static void undo_relu(float *restrict gradients, const float *restrict values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		float gradient = gradients[i];

		gradients[i] = values[i] > 0 ? gradient : 0;
	}
}

void nn_backward(struct nn_tape *tape, const float *d_output, float *d_weights)
{
	const struct nn_net *net = tape->net;

	for (size_t i = 0; i < net->layer_count; i++) {
		size_t bytes = tape->batch * nn_shape_size(net->layers[i].shape) * sizeof(float);

		if (tape->gradients[i] && i + 1 == net->layer_count)
			memcpy(tape->gradients[i], d_output, bytes);
		else if (tape->gradients[i])
			memset(tape->gradients[i], 0, bytes);
	}
	for (size_t i = net->layer_count; i-- > 0;) {
		const struct nn_layer *layer = &net->layers[i];
		struct nn_pass *pass = &tape->passes[i];

		if (!tape->gradients[i])
			continue;
		if (layer->relu)
			undo_relu(tape->gradients[i], pass->out,
				  tape->batch * nn_shape_size(layer->shape));
		for (size_t t = 0; t < NN_MAX_TENSORS; t++)
			pass->d_weights[t] = d_weights + layer->tensors[t].offset;
		layer->kind->backward(layer, pass);
	}
}
