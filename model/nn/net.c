#include "model/nn/net.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define LINE_FLOATS 16

static const struct nn_layer_kind *const kinds[] = {
	&nn_input,    &nn_concat,    &nn_stack,	    &nn_transpose,  &nn_last, &nn_flatten,
	&nn_dense,    &nn_depthwise, &nn_conv,	    &nn_maxpool,    &nn_mean, &nn_rnn,
	&nn_gru,      &nn_lstm,	     &nn_attention, &nn_importance, &nn_add,  &nn_multiply,
	&nn_position, &nn_norm,	     &nn_logistic,
};

static size_t whole_lines(size_t floats)
{
	return (floats + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS;
}

float *nn_floats(size_t count)
{
	size_t bytes = whole_lines(count ? count : 1) * sizeof(float);
	float *floats = aligned_alloc(LINE_FLOATS * sizeof(float), bytes);

	return floats ? memset(floats, 0, bytes) : NULL;
}

const struct nn_layer *nn_net_layer(const struct nn_net *net, const char *name)
{
	for (size_t i = 0; i < net->layer_count; i++)
		if (strcmp(net->layers[i].name, name) == 0)
			return &net->layers[i];
	return NULL;
}

int nn_net_check_input(const struct nn_net *net, size_t index, struct nn_shape shape,
		       struct error *err)
{
	if (index < net->layer_count && net->layers[index].kind == &nn_input &&
	    memcmp(&net->layers[index].shape, &shape, sizeof(shape)) == 0)
		return 0;
	return fail(err, "the net has no input of %zu rows, %zu steps and %zu channels", shape.rows,
		    shape.steps, shape.channels);
}

static char *next_word(char **statement)
{
	char *word = strtok_r(NULL, " \n", statement);

	return word ? word : "";
}

static int parse_option(struct nn_layer *layer, char *word, struct error *err)
{
	const char *name = strsep(&word, "=");
	uint64_t value;

	if (!word && layer->kind->may_relu && strcmp(name, "relu") == 0) {
		layer->relu = true;
		return 0;
	}
	for (size_t i = 0; word && i < NN_MAX_OPTIONS && layer->kind->options[i]; i++) {
		if (strcmp(name, layer->kind->options[i]) != 0)
			continue;
		if (!parse_count(word, NN_MAX_OPTION, &value) || value == 0)
			return fail(err, "%s is \"%s\", expected 1 to %d", name, word,
				    NN_MAX_OPTION);
		layer->options[i] = value;
		return 0;
	}
	return fail(err, "%s has no option \"%s\"", layer->kind->name, name);
}

/* Parses what follows the layer's name. */
static int parse_layer(const struct nn_net *net, struct nn_layer *layer, char *rest,
		       struct error *err)
{
	if (strcmp(next_word(&rest), "=") != 0)
		return fail(err, "expected \"=\" after the name");
	char *word = next_word(&rest);
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strcmp(word, kinds[i]->name) == 0)
			layer->kind = kinds[i];
	if (!layer->kind)
		return fail(err, "unknown kind \"%s\"", word);
	for (size_t i = 0; i < layer->kind->sources; i++) {
		word = next_word(&rest);
		layer->sources[i] = nn_net_layer(net, word);
		if (!layer->sources[i])
			return fail(err, "its source \"%s\" is not an earlier layer", word);
	}
	for (size_t i = 0; i < NN_MAX_OPTIONS; i++)
		layer->options[i] = 1;
	while (*(word = next_word(&rest)))
		if (parse_option(layer, word, err) < 0)
			return -1;
	return layer->kind->plan(layer, err);
}

static int parse_net(struct nn_net *net, char *text, struct error *err)
{
	size_t activations = 0;

	for (char *statement; (statement = strsep(&text, ";"));) {
		const char *name = strtok_r(statement, " \n", &statement);

		if (!name)
			continue;
		if (net->layer_count == NN_MAX_LAYERS)
			return fail(err, "more than %d layers", NN_MAX_LAYERS);
		if (strlen(name) >= NN_MAX_NAME || nn_net_layer(net, name))
			return fail(err, "layer %s: the name is taken or too long", name);
		struct nn_layer *layer = &net->layers[net->layer_count];
		memcpy(layer->name, name, strlen(name));
		if (parse_layer(net, layer, statement, err) < 0)
			return fail_at(err, "layer %s", name);
		for (size_t i = 0; i < NN_MAX_TENSORS && layer->tensors[i].name; i++) {
			layer->tensors[i].offset = net->weight_count;
			net->weight_count +=
				whole_lines(layer->tensors[i].rows * layer->tensors[i].cols);
		}
		activations += nn_shape_size(layer->shape) + layer->memory + layer->scratch;
		if (net->weight_count > NN_MAX_FLOATS || activations > NN_MAX_FLOATS)
			return fail(err, "layer %s: the net is over the limit of %zu values", name,
				    NN_MAX_FLOATS);
		net->layer_count++;
	}
	return net->layer_count ? 0 : fail(err, "the net has no layers");
}

static int build(struct nn_net *net, const char *description, struct error *err)
{
	char text[NN_MAX_DESCRIPTION];
	size_t size = strlen(description) + 1;

	if (size > sizeof(text))
		return fail(err, "the net's description is over %d bytes", NN_MAX_DESCRIPTION);
	if (parse_net(net, memcpy(text, description, size), err) < 0)
		return -1;
	net->description = strdup(description);
	net->weights = nn_floats(net->weight_count);
	return net->description && net->weights ? 0 : fail_no_memory(err);
}

struct nn_net *nn_net_new(const char *description, struct error *err)
{
	struct nn_net *net = calloc(1, sizeof(*net));

	if (!net) {
		(void)fail_no_memory(err);
	} else if (build(net, description, err) < 0) {
		nn_net_free(net);
		return NULL;
	}
	return net;
}

struct nn_net *nn_net_copy(const struct nn_net *net, struct error *err)
{
	struct nn_net *copy = nn_net_new(net->description, err);

	if (copy)
		memcpy(copy->weights, net->weights, net->weight_count * sizeof(float));
	return copy;
}

void nn_net_free(struct nn_net *net)
{
	if (!net)
		return;
	free(net->description);
	free(net->weights);
	free(net);
}

void nn_net_randomise(struct nn_net *net, struct random *random)
{
	for (size_t l = 0; l < net->layer_count; l++) {
		const struct nn_layer *layer = &net->layers[l];

		for (size_t t = 0; t < NN_MAX_TENSORS && layer->tensors[t].name; t++) {
			const struct nn_tensor *tensor = &layer->tensors[t];
			double gain = layer->relu ? 6 : 3;
			double bound = tensor->fan_in ? sqrt(gain / (double)tensor->fan_in) : 0;

			for (size_t i = 0; i < tensor->rows * tensor->cols; i++)
				net->weights[tensor->offset + i] =
					(float)(bound * (2 * random_unit(random) - 1));
		}
	}
}
