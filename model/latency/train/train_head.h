/* Trains the reader's head, on top of a MobileNet that is already trained. */
#ifndef MODEL_LATENCY_TRAIN_TRAIN_HEAD_H
#define MODEL_LATENCY_TRAIN_TRAIN_HEAD_H

#include "model/latency/net/model.h"
#include "model/latency/train/descent.h"

/* A trace with too little I/O to learn from leaves the model with no head, which is no failure. */
int train_head(struct latency_model *model, struct trace trace, const struct train_options *options,
	       struct error *err);

#endif
