/*
 * A net: a graph of layers and one array of weights. It is built from a description, which model
 * files also carry. Each statement names a layer, its kind, its sources and its options (1 if left
 * out), and the last layer is the output:
 *
 *	x = input steps=20 channels=4; a = depthwise x taps=3 relu; y = dense a units=8
 *
 * A net holds no activations. Those are in a tape (tape.h), so several threads, or the two halves
 * of a Siamese pair, can share one net.
 */
#ifndef MODEL_NN_NET_H
#define MODEL_NN_NET_H

#include "base/random.h"
#include "model/nn/layer.h"

#define NN_MAX_LAYERS 64
#define NN_MAX_DESCRIPTION 4096
#define NN_MAX_FLOATS ((size_t)1 << 22) /* in all the weights, and in one sample's activations */

struct nn_net {
	char *description;
	size_t layer_count;
	struct nn_layer layers[NN_MAX_LAYERS];
	size_t weight_count;
	float *weights; /* zero at first */
};

struct nn_net *nn_net_new(const char *description, struct error *err);
struct nn_net *nn_net_copy(const struct nn_net *net, struct error *err);
void nn_net_free(struct nn_net *net);

/* He initialisation: uniform, with the variance that keeps a ReLU's output at its input's scale. */
void nn_net_randomise(struct nn_net *net, struct random *random);

/* NULL if no layer has that name. */
const struct nn_layer *nn_net_layer(const struct nn_net *net, const char *name);

/* For a net from a file: fails unless that layer is an input of that shape. */
int nn_net_check_input(const struct nn_net *net, size_t index, struct nn_shape shape,
		       struct error *err);

static inline const struct nn_layer *nn_net_output(const struct nn_net *net)
{
	return &net->layers[net->layer_count - 1];
}

/* Zeroed and aligned to a cache line; NULL if out of memory. Release with free(). */
float *nn_floats(size_t count);

#endif
