#include "model/latency/net/mobilenet.h"

#include <string.h>

static mobilenet_fn *version_for(const struct nn_kernels *kernels)
{
#ifdef __x86_64__
	if (kernels == &nn_kernels_avx512)
		return mobilenet_avx512;
	if (kernels == &nn_kernels_avx2)
		return mobilenet_avx2;
#elif defined(__aarch64__)
	if (kernels == &nn_kernels_neon)
		return mobilenet_neon;
#endif
	return NULL;
}

mobilenet_fn *mobilenet_prepare(struct mobilenet *net, const struct latency_model *model,
				const struct nn_kernels *kernels)
{
	size_t history = model->task.history, steps = history * STEP_FEATURES, count = 0;
	char description[NN_MAX_DESCRIPTION];

	arch_describe(ARCH_OURS, history, description);
	if (model->task.arch != ARCH_OURS || strcmp(model->net->description, description) != 0)
		return NULL;
	*net = (struct mobilenet){history};
	for (const struct nn_layer *layer = model->net->layers; layer <= nn_net_output(model->net);
	     layer++)
		if (layer->tensors[0].name)
			net->layers[count++] = (struct mobilenet_layer){
				model->net->weights + layer->tensors[0].offset,
				model->net->weights + layer->tensors[1].offset};
	for (size_t i = 0; i < COUNT_OF(net->last[0]) * OUTPUTS; i++)
		net->last[i % OUTPUTS][i / OUTPUTS] = net->layers[LAST].weight[i];
	for (size_t i = 0; i < features_count(history); i++) {
		size_t from = i < steps ? i % STEP_FEATURES : STEP_FEATURES + i - steps;

		net->centre[i] = model->centre[from];
		net->scale[i] = model->scale[from];
	}
	return version_for(kernels);
}
