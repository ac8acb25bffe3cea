/* Losses. Each returns its value and stores its derivative by the net's output. */
#ifndef MODEL_NN_LOSS_H
#define MODEL_NN_LOSS_H

#include <stdbool.h>
#include <stddef.h>

double nn_sigmoid(double logit);

/* Cross entropy between sigmoid(logit) and a target from 0 to 1. */
float nn_logistic_loss(float logit, float target, float *d_logit);

/* Half the squared error up to an error of 1, and linear beyond, so that outliers do not rule. */
float nn_huber_loss(float value, float target, float *d_value);

/* Cross entropy, times the square of how wrong the answer is (Lin et al., 2017). */
float nn_focal_loss(float logit, bool positive, float *d_logit);

/*
 * Early Bird's, for one failing drive seen from `count` distances: each cross entropy weighs more
 * the lower its score is beside the others.
 */
float nn_adaptive_loss(const float *logits, size_t count, float *d_logits);

/*
 * SiaDFP's, for a pair of embeddings end to end: draws them together, or if they belong `apart`
 * pushes them to a distance of 1.
 */
float nn_contrastive_loss(const float *pair, size_t size, bool apart, float *d_pair);
float nn_pair_distance(const float *pair, size_t size);

#endif
