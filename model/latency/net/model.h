/* All that turns a window into a verdict and an expected latency, and its file. docs/formats.md
 * describes the file. */
#ifndef MODEL_LATENCY_NET_MODEL_H
#define MODEL_LATENCY_NET_MODEL_H

#include "base/units.h"
#include "client/estimate.h"
#include "model/latency/net/arch.h"
#include "model/latency/threshold.h"
#include "model/nn/tape.h"

#define DEFAULT_HISTORY 20   /* the paper's R: recent I/Os that the net sees */
#define DEFAULT_RUN_LENGTH 5 /* the paper's k: slow I/Os in a row that make a run */
#define DEFAULT_DELAY_NS (100 * NS_PER_US)
#define MIN_HISTORY 4

/* The question that a model answers. */
struct latency_task {
	size_t history, run_length;
	int64_t delay_ns; /* how old a verdict is when it is read */
	size_t arch;	  /* the net that is to answer it; see arch.h */
};

#define LATENCY_TASK_DEFAULTS                                         \
	{                                                             \
		DEFAULT_HISTORY, DEFAULT_RUN_LENGTH, DEFAULT_DELAY_NS \
	}

/* The most scaling entries of any net: one for each step feature, and each disk feature. */
#define SCALING_COUNT ((size_t)STEP_FEATURES + DISK_FEATURES)

/*
 * The net's outputs: the logit of a run; then log2 of latency over threshold for the next I/O, and
 * the least and the mean of that over its run. The last two only give training more to learn from.
 * The other nets have just the first.
 */
enum latency_output { OUT_RUN, OUT_OWN, OUT_LEAST, OUT_MEAN, OUTPUTS };

/* The net's state that the head gets: its hidden layer, then the scaled features of the disk. */
#define NET_HIDDEN_UNITS 32
#define HEAD_CONTEXT (NET_HIDDEN_UNITS + DISK_FEATURES)

/* The head's first layer is split: the agent works out the context's share, into the snapshot. */
struct latency_head {
	struct head reader;
	float weight[HEAD_CONTEXT][HEAD_UNITS], bias[HEAD_UNITS];
	float low[HEAD_CONTEXT], high[HEAD_CONTEXT];
};

struct latency_model {
	struct latency_task task;
	struct threshold threshold;
	double filter_share;

	/* NULL for the rule, which needs none of what follows. */
	struct nn_net *net; /* its inputs are "steps" and "disk" */
	float centre[SCALING_COUNT], scale[SCALING_COUNT];
	float cut;	      /* a logit above it is a slow verdict */
	bool verdict_by_rule; /* the net saw too few slow runs, and only feeds the head */

	/* Only our own net has one, and not in a file of version 1. Without it, the rule gives the
	 * time. */
	bool has_head;
	struct latency_head head;
};

/* The rule, for that task and threshold. NULL if out of memory. */
struct latency_model *latency_model_new(struct latency_task task,
					const struct threshold *threshold);
struct latency_model *latency_model_copy(const struct latency_model *model, struct error *err);
void latency_model_free(struct latency_model *model);

/* Its net's name, or "rule". */
const char *latency_model_kind(const struct latency_model *model);

static inline const struct feature_set *latency_model_features(const struct latency_model *model)
{
	return latency_archs[model->task.arch].features;
}

/* NULL if it has none. */
static inline const struct head *latency_model_head(const struct latency_model *model)
{
	return model && model->net && model->has_head ? &model->head.reader : NULL;
}

/* The layer that the head reads. NULL for a net that cannot have one. */
const struct nn_layer *latency_model_hidden(const struct latency_model *model);

/* In standard deviations. A value never seen in training must not swamp all the others. */
#define FEATURE_LIMIT 6.0F

static inline float feature_scaled(float value, float centre, float scale)
{
	value = (value - centre) * scale;
	value = value < FEATURE_LIMIT ? value : FEATURE_LIMIT;
	return value > -FEATURE_LIMIT ? value : -FEATURE_LIMIT;
}

/* Brings raw features, in place, to the range that the net was trained on. */
void latency_model_scale(const struct latency_model *model, float *features);

/* Copies scaled features into one sample of a tape for its net. Returns the disk's, there. */
float *latency_model_feed(const struct latency_model *model, const float *features,
			  struct nn_tape *tape, size_t sample);

int latency_model_save(const struct latency_model *model, const char *path, struct error *err);
struct latency_model *latency_model_load(const char *path, struct error *err);

#endif
