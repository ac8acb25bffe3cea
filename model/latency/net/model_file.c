#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "model/latency/label.h"
#include "model/latency/net/model.h"
#include "model/nn/safetensors.h"

#define FORMAT "blkcast-latency"
#define FORMAT_VERSION 2 /* version 1 has no head */
#define MAX_NS (UINT64_C(4) * 1000000000 * 1000000000)

#define HEAD_TENSOR(name, member, rows)                                                       \
	{                                                                                     \
		"head." name, offsetof(struct latency_head, member), rows,                    \
			sizeof(((struct latency_head *)0)->member) / (sizeof(float) * (rows)) \
	}

static const struct {
	const char *name;
	size_t offset, rows, cols;
} head_tensors[] = {
	HEAD_TENSOR("inputs.weight", reader.weight, HEAD_INPUTS),
	HEAD_TENSOR("inputs.low", reader.low, 1),
	HEAD_TENSOR("inputs.high", reader.high, 1),
	HEAD_TENSOR("context.weight", weight, HEAD_CONTEXT),
	HEAD_TENSOR("context.low", low, 1),
	HEAD_TENSOR("context.high", high, 1),
	HEAD_TENSOR("bias", bias, 1),
	HEAD_TENSOR("out.weight", reader.out_weight, 1),
	HEAD_TENSOR("out.bias", reader.out_bias, 1),
};

static void put_head(struct safetensors *file, const struct latency_head *head)
{
	safetensors_set(file, "head_units", "%d", HEAD_UNITS);
	for (size_t i = 0; i < COUNT_OF(head_tensors); i++)
		safetensors_put(file, head_tensors[i].name,
				(const void *)((const char *)head + head_tensors[i].offset),
				head_tensors[i].rows, head_tensors[i].cols);
}

static int get_head(const struct safetensors *file, struct latency_model *model, struct error *err)
{
	model->has_head = model->net && safetensors_setting(file, "head_units", err);
	if (model->has_head && !latency_model_hidden(model))
		return fail(err, "it has a head, but its net has no hidden layer to feed one");
	for (size_t i = 0; model->has_head && i < COUNT_OF(head_tensors); i++)
		if (safetensors_get(file, head_tensors[i].name,
				    (void *)((char *)&model->head + head_tensors[i].offset),
				    head_tensors[i].rows, head_tensors[i].cols, err) < 0)
			return -1;
	return 0;
}

static void put_thresholds(struct safetensors *file, const struct threshold *threshold)
{
	char text[THRESHOLD_CLASSES * 21];
	size_t length = 0;

	for (size_t c = 0; c < COUNT_OF(threshold->by_class_ns); c++)
		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%" PRId64,
					   c ? " " : "", threshold->by_class_ns[c]);
	safetensors_set(file, "thresholds_ns", "%s", text);
	safetensors_set(file, "threshold_ns", "%" PRId64, threshold->typical_ns);
}

static size_t scaling_count(const struct latency_model *model)
{
	return feature_set_width(latency_model_features(model), 1);
}

int latency_model_save(const struct latency_model *model, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);

	safetensors_set(file, "forecaster", "%s", latency_model_kind(model));
	safetensors_set(file, "history", "%zu", model->task.history);
	safetensors_set(file, "run_length", "%zu", model->task.run_length);
	safetensors_set(file, "delay_ns", "%" PRId64, model->task.delay_ns);
	safetensors_set(file, "filter_share", "%g", model->filter_share);
	put_thresholds(file, &model->threshold);
	if (model->net) {
		if (model->verdict_by_rule)
			safetensors_set(file, "verdict_by", "rule");
		safetensors_put_net(file, model->net);
		safetensors_put(file, "features.centre", model->centre, 1, scaling_count(model));
		safetensors_put(file, "features.scale", model->scale, 1, scaling_count(model));
		safetensors_put(file, "verdict.cut", &model->cut, 1, 1);
	}
	if (latency_model_head(model))
		put_head(file, &model->head);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

static int get_thresholds(const struct safetensors *file, struct threshold *threshold,
			  struct error *err)
{
	const char *setting = safetensors_setting(file, "thresholds_ns", err);
	char text[THRESHOLD_CLASSES * 21], *rest = text;
	uint64_t ns;

	if (!setting || safetensors_count(file, "threshold_ns", 1, MAX_NS, &ns, err) < 0)
		return -1;
	threshold->typical_ns = (int64_t)ns;
	snprintf(text, sizeof(text), "%s", setting);
	for (size_t c = 0; c < COUNT_OF(threshold->by_class_ns); c++) {
		if (!rest || !parse_count(strsep(&rest, " "), MAX_NS, &ns) || ns == 0)
			return fail(err, "thresholds_ns does not hold %d times above zero",
				    THRESHOLD_CLASSES);
		threshold->by_class_ns[c] = (int64_t)ns;
	}
	return 0;
}

static int get_settings(const struct safetensors *file, struct latency_model *model,
			struct error *err)
{
	uint64_t history, run_length, delay_ns;

	if (safetensors_count(file, "history", MIN_HISTORY, WINDOW_DEPTH, &history, err) < 0 ||
	    safetensors_count(file, "run_length", 1, LABEL_MAX_RUN, &run_length, err) < 0 ||
	    safetensors_count(file, "delay_ns", 0, MAX_NS, &delay_ns, err) < 0)
		return -1;
	model->task = (struct latency_task){history, run_length, (int64_t)delay_ns};
	const char *share = safetensors_setting(file, "filter_share", err);
	if (!share)
		return -1;
	if (!parse_number(share, &model->filter_share) || model->filter_share > 1)
		return fail(err, "filter_share is \"%.40s\", expected 0 to 1", share);
	return get_thresholds(file, &model->threshold, err);
}

static int check_inputs(const struct latency_model *model, struct error *err)
{
	const struct feature_set *set = latency_model_features(model);

	if (set->step_count &&
	    nn_net_check_input(model->net, 0,
			       (struct nn_shape){1, model->task.history, set->step_count}, err) < 0)
		return -1;
	return nn_net_check_input(model->net, set->step_count > 0,
				  (struct nn_shape){1, 1, set->disk_count}, err);
}

static int get_net(const struct safetensors *file, struct latency_model *model, struct error *err)
{
	const char *kind = safetensors_setting(file, "forecaster", err);

	if (!kind || strcmp(kind, "rule") == 0)
		return kind ? 0 : -1;
	model->task.arch = arch_named(kind);
	if (model->task.arch == ARCH_COUNT)
		return fail(err, "forecaster is \"%.40s\", which this blkcast lacks; upgrade it",
			    kind);
	model->verdict_by_rule = safetensors_setting(file, "verdict_by", err);
	model->net = safetensors_get_net(file, err);
	if (!model->net || check_inputs(model, err) < 0 ||
	    safetensors_get(file, "features.centre", model->centre, 1, scaling_count(model), err) <
		    0 ||
	    safetensors_get(file, "features.scale", model->scale, 1, scaling_count(model), err) < 0)
		return -1;
	size_t outputs = model->task.arch == ARCH_OURS ? OUTPUTS : 1;
	if (nn_shape_size(nn_net_output(model->net)->shape) != outputs)
		return fail(err, "the net does not have %zu outputs", outputs);
	return safetensors_get(file, "verdict.cut", &model->cut, 1, 1, err);
}

struct latency_model *latency_model_load(const char *path, struct error *err)
{
	struct latency_model *model =
		latency_model_new((struct latency_task){0}, &(struct threshold){0});

	if (!model) {
		(void)fail_no_memory(err);
		return NULL;
	}
	struct safetensors *file = safetensors_load(path, err);
	if (!file || safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
	    get_settings(file, model, err) < 0 || get_net(file, model, err) < 0 ||
	    get_head(file, model, err) < 0 || safetensors_verify(file, err) < 0) {
		error_prefix(err, "%s", path);
		latency_model_free(model);
		model = NULL;
	}
	safetensors_free(file);
	return model;
}
