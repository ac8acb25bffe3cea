/* Training examples from a trace: the window before each of a bounded choice of its I/Os. */
#ifndef MODEL_LATENCY_TRAIN_DATASET_H
#define MODEL_LATENCY_TRAIN_DATASET_H

#include "model/latency/net/model.h"

struct example {
	bool run;
	/* Log2 of latency over threshold: for this I/O, and the least and the mean over its run. */
	float own, least, mean;
};

struct dataset {
	size_t count, runs;
	size_t width;	 /* floats an example */
	float *features; /* scaled */
	struct example *examples;
	float weight[2]; /* how many of the trace's I/Os one example stands for, by label */
};

/*
 * Picks up to `limit` examples, thinning the commoner label first, and sets the model's feature
 * scaling from them. dataset_free is safe after a failure.
 */
int dataset_build(struct dataset *dataset, struct latency_model *model, struct trace trace,
		  size_t limit, struct random *random, struct error *err);
void dataset_free(struct dataset *dataset);

#endif
