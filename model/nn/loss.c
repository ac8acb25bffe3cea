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
