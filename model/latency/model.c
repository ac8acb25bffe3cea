#include "model/latency/model.h"

#include <stdlib.h>

#include "model/latency/filter.h"

/* In standard deviations. A value never seen in training must not swamp all the others. */
#define FEATURE_LIMIT 6.0F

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
	return model && model->net ? "mobilenet" : "rule";
}

static void scale_run(float *restrict values, const float *centre, const float *scale, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		float value = (values[i] - centre[i]) * scale[i];

		value = value < FEATURE_LIMIT ? value : FEATURE_LIMIT;
		values[i] = value > -FEATURE_LIMIT ? value : -FEATURE_LIMIT;
	}
}

void latency_model_scale(const struct latency_model *model, float *features)
{
	for (size_t step = 0; step < model->task.history; step++, features += STEP_FEATURES)
		scale_run(features, model->centre, model->scale, STEP_FEATURES);
	scale_run(features, model->centre + STEP_FEATURES, model->scale + STEP_FEATURES,
		  DISK_FEATURES);
}
