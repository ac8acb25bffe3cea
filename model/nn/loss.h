/* Losses. Each returns its value and stores its derivative by the net's output. */
#ifndef MODEL_NN_LOSS_H
#define MODEL_NN_LOSS_H

double nn_sigmoid(double logit);

/* Cross entropy between sigmoid(logit) and a target from 0 to 1. */
float nn_logistic_loss(float logit, float target, float *d_logit);

/* Half the squared error up to an error of 1, and linear beyond, so that outliers do not rule. */
float nn_huber_loss(float value, float target, float *d_value);

#endif
