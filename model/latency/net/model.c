#include "model/latency/net/model.h"

#include <stdlib.h>
#include <string.h>

#include "model/latency/filter.h"

struct latency_model *latency_model_new(struct latency_task task, const struct threshold *threshold)
{
	struct latency_model *model = malloc(sizeof(*model));

	if (model)
		*model = (struct latency_model){
			.task = task, .threshold = *threshold, .filter_share = FILTER_FAST_SHARE};
	return model;
}

struct latency_model *latency_model_copy(const struct latency_model *model, struct error *err)
{
	struct latency_model *copy = malloc(sizeof(*copy));

	if (!copy) {
		(void)fail_no_memory(err);
		return NULL;
	}
	*copy = *model;
	if (model->net) {
		copy->net = nn_net_copy(model->net, err);
		if (!copy->net) {
			free(copy);
			return NULL;
		}
	}
	return copy;
}

void latency_model_free(struct latency_model *model)
{
	if (model)
		nn_net_free(model->net);
	free(model);
}

const char *latency_model_kind(const struct latency_model *model)
{
	return model && model->net ? latency_archs[model->task.arch].name : "rule";
}

const struct nn_layer *latency_model_hidden(const struct latency_model *model)
{
	const struct nn_layer *layer =
		model->task.arch == ARCH_OURS ? nn_net_layer(model->net, "hidden") : NULL;

	return layer && nn_shape_size(layer->shape) == NET_HIDDEN_UNITS ? layer : NULL;
}

static void scale_run(float *restrict values, const float *centre, const float *scale, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = feature_scaled(values[i], centre[i], scale[i]);
}

void latency_model_scale(const struct latency_model *model, float *features)
{
	const struct feature_set *set = latency_model_features(model);

	for (size_t step = 0; step < model->task.history; step++, features += set->step_count)
		scale_run(features, model->centre, model->scale, set->step_count);
	scale_run(features, model->centre + set->step_count, model->scale + set->step_count,
		  set->disk_count);
}

float *latency_model_feed(const struct latency_model *model, const float *features,
			  struct nn_tape *tape, size_t sample)
{
	const struct feature_set *set = latency_model_features(model);
	const struct nn_layer *inputs = model->net->layers;
	size_t step_floats = model->task.history * set->step_count;

	memcpy(nn_values(tape, inputs, sample), features, step_floats * sizeof(float));
	return memcpy(nn_values(tape, inputs + (step_floats > 0), sample), features + step_floats,
		      set->disk_count * sizeof(float));
}
