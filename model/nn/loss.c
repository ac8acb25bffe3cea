#include "model/nn/loss.h"

#include <math.h>

double nn_sigmoid(double logit)
{
	return 1 / (1 + exp(-logit));
}

float nn_logistic_loss(float logit, float target, float *d_logit)
{
	*d_logit = (float)nn_sigmoid(logit) - target;
	return fmaxf(logit, 0) - logit * target + log1pf(expf(-fabsf(logit)));
}

float nn_huber_loss(float value, float target, float *d_value)
{
	float error = value - target;

	*d_value = fmaxf(-1, fminf(error, 1));
	return *d_value * (error - *d_value / 2);
}

float nn_focal_loss(float logit, bool positive, float *d_logit)
{
	float error, entropy = nn_logistic_loss(logit, positive, &error);

	*d_logit = error * error * (error + 2 * copysignf(1 - fabsf(error), error) * entropy);
	return error * error * entropy;
}

/* The exponent, gamma, is the paper's 2. The weights are differentiated too. */
float nn_adaptive_loss(const float *logits, size_t count, float *d_logits)
{
	double sum = 0, loss = 0, pull = 0;
	float error;

	for (size_t i = 0; i < count; i++)
		sum += exp(nn_sigmoid(logits[i]));
	for (size_t i = 0; i < count; i++) {
		double share = exp(nn_sigmoid(logits[i])) / sum;
		double entropy = nn_logistic_loss(logits[i], 1, &error);

		loss += (1 - share) * (1 - share) * entropy;
		pull += 2 * (1 - share) * share * entropy;
	}
	for (size_t i = 0; i < count; i++) {
		double score = nn_sigmoid(logits[i]), share = exp(score) / sum;
		double entropy = nn_logistic_loss(logits[i], 1, &error);
		double by_score = share * (pull - 2 * (1 - share) * entropy);

		d_logits[i] =
			(float)((1 - share) * (1 - share) * error + by_score * score * (1 - score));
	}
	return (float)loss;
}

float nn_pair_distance(const float *pair, size_t size)
{
	float sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += (pair[i] - pair[size + i]) * (pair[i] - pair[size + i]);
	return sqrtf(sum);
}

float nn_contrastive_loss(const float *pair, size_t size, bool apart, float *d_pair)
{
	float distance = nn_pair_distance(pair, size);
	float excess = apart ? fminf(distance - 1, 0) : distance;

	for (size_t i = 0; i < size; i++) {
		d_pair[i] = distance > 0 ? excess * (pair[i] - pair[size + i]) / distance : 0;
		d_pair[size + i] = -d_pair[i];
	}
	return excess * excess / 2;
}
