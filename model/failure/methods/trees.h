/*
 * Decision trees, whose values add up. One grower serves single trees, forests and boosting. Where
 * the feature that a node asks for is unknown, the answer is that node's own value, which stands
 * for both of its branches.
 */
#ifndef MODEL_FAILURE_METHODS_TREES_H
#define MODEL_FAILURE_METHODS_TREES_H

#include <stdint.h>

#include "model/nn/safetensors.h"

/* Rows of `width` features, each followed by its label, 0 or 1. */
struct examples {
	size_t width, count, room;
	float *rows;
};

/* Returns -1 if out of memory. */
int examples_add(struct examples *examples, const float *features, bool label);
size_t examples_positive(const struct examples *examples);

static inline float *examples_row(const struct examples *examples, size_t index)
{
	return examples->rows + index * (examples->width + 1);
}

/* When zeroed, it predicts 0. */
struct trees {
	float base;
	size_t count, room;
	struct tree_node *nodes;
};

struct tree_options {
	size_t trees, depth;
	double min_weight; /* in a leaf */
	double damping;	   /* draws a small leaf's value towards zero */
	double rate;	   /* for boosting */
	const int *signs;  /* a monotonic constraint (1 or -1) for each feature; or NULL */
};

/*
 * Both replace what `trees` held, and return -1 if out of memory. A vote answers with a
 * probability: from one plain tree, or from several, each on a random draw of rows and features.
 * Boosting answers with log odds.
 */
int trees_vote(struct trees *trees, const struct examples *examples,
	       struct tree_options tree_options, struct random *random);
int trees_boost(struct trees *trees, const struct examples *examples,
		struct tree_options tree_options);

float trees_predict(const struct trees *trees, const float *features);

/* Of a probability, kept finite. */
float trees_log_odds(float chance);

void trees_put(const struct trees *trees, const char *name, struct safetensors *file);
int trees_get(struct trees *trees, const char *name, const struct safetensors *file, size_t width,
	      struct error *err);

void examples_put(const struct examples *examples, const char *name, struct safetensors *file);

/* The width must be set. */
int examples_get(struct examples *examples, const char *name, const struct safetensors *file,
		 size_t limit, struct error *err);

#endif
