/* Trains a model's net. The same trace and options give the same weights. */
#ifndef MODEL_LATENCY_TRAIN_TRAIN_H
#define MODEL_LATENCY_TRAIN_TRAIN_H

#include "model/latency/net/model.h"

#define TRAIN_EXAMPLES_OFFLINE 120000
#define TRAIN_EXAMPLES_ON_NODE 16000

struct train_options {
	size_t max_examples; /* bounds the memory and the time, however long the trace */
	uint64_t seed;
	/*
	 * Optional. Gets the share done and the recent loss; returning false stops with an error.
	 */
	bool (*on_progress)(void *context, double done, double loss);
	void *context;
};

#define TRAIN_NOTHING_TO_LEARN (-2)

/* Turns a rule into a net for the same task and threshold. Both failures come with a message. */
int latency_train(struct latency_model *model, struct trace trace,
		  const struct train_options *options, struct error *err);

#endif
