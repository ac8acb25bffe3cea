/* Training examples for the head: what a reader would have known before each I/O, and its latency.
 */
#ifndef MODEL_LATENCY_TRAIN_HEAD_DATASET_H
#define MODEL_LATENCY_TRAIN_HEAD_DATASET_H

#include "model/latency/net/model.h"

#define HEAD_WIDTH (HEAD_INPUTS + HEAD_CONTEXT)

struct head_example {
	float inputs[HEAD_WIDTH]; /* the reader's, then the agent's; held to the range and scaled */
	float rule;		  /* what the rule adds to the answer; see blkcast_head_run */
	float log_slowdown;
	float weight; /* makes up for the sampling, so that the head learns the true odds */
};

struct head_dataset {
	struct head_example *examples; /* to be freed, also after a failure */
	size_t count;
	float low[HEAD_WIDTH], high[HEAD_WIDTH], centre[HEAD_WIDTH], scale[HEAD_WIDTH];
};

int head_dataset_build(struct head_dataset *dataset, const struct latency_model *model,
		       struct trace trace, size_t limit, struct random *random, struct error *err);

#endif
