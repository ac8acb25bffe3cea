/* Trains a model's net, and then its head. The same trace and options give the same weights. */
#ifndef MODEL_LATENCY_TRAIN_TRAIN_H
#define MODEL_LATENCY_TRAIN_TRAIN_H

#include "model/latency/net/model.h"
#include "model/latency/train/descent.h"

#define TRAIN_EXAMPLES_OFFLINE 120000
#define TRAIN_EXAMPLES_ON_NODE 16000

#define TRAIN_NOTHING_TO_LEARN (-2)

/*
 * Turns a rule into a net for the same task and threshold. It needs slow runs to learn from, unless
 * the model has `verdict_by_rule`. Both failures come with a message.
 */
int latency_train(struct latency_model *model, struct trace trace,
		  const struct train_options *options, struct error *err);

#endif
