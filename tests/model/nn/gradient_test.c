#include <math.h>
#include <stdlib.h>

#include "model/nn/adam.h"
#include "model/nn/loss.h"
#include "model/nn/tape.h"
#include "tests/support/support.h"

#define BATCH 3
#define STEP 0x1p-10F

struct subject {
	struct nn_net *net;
	struct nn_tape *tape;
	float *mix; /* the loss is the outputs' sum, weighted by these */
	size_t outputs;
};

static void scatter(float *values, size_t count, double spread, struct random *random)
{
	for (size_t i = 0; i < count; i++)
		values[i] += (float)(spread * (2 * random_unit(random) - 1));
}

static double loss_with(const struct subject *subject, size_t weight, float change)
{
	float before = subject->net->weights[weight];
	double loss = 0;

	subject->net->weights[weight] += change;
	const float *out = nn_forward(subject->tape, BATCH);
	for (size_t i = 0; i < subject->outputs; i++)
		loss += (double)out[i] * subject->mix[i];
	subject->net->weights[weight] = before;
	return loss;
}

static void check_gradients(const char *description, const struct nn_kernels *kernels)
{
	struct random random = {7};
	struct error err;
	struct nn_net *net = nn_net_new(description, &err);

	cr_assert_not_null(net, "%s", err.text);
	size_t outputs = BATCH * nn_shape_size(nn_net_output(net)->shape), kinks = 0, live = 0;
	struct subject subject = {net, nn_tape_new(net, BATCH, kernels), nn_floats(outputs),
				  outputs};
	float *gradients = nn_floats(net->weight_count);

	nn_net_randomise(net, &random);
	scatter(net->weights, net->weight_count, 0.1, &random);
	scatter(subject.mix, outputs, 1, &random);
	for (const struct nn_layer *layer = net->layers; layer->kind == &nn_input; layer++)
		scatter(nn_values(subject.tape, layer, 0), BATCH * nn_shape_size(layer->shape), 1,
			&random);

	/* Twice, since a gradient left over from one pass must not leak into the next. */
	double centre = loss_with(&subject, 0, 0);
	nn_backward(subject.tape, subject.mix, gradients);
	nn_backward(subject.tape, subject.mix, gradients);
	for (size_t w = 0; w < net->weight_count; w++) {
		double up = (loss_with(&subject, w, STEP) - centre) / STEP;
		double down = (centre - loss_with(&subject, w, -STEP)) / STEP;
		double slope = (up + down) / 2, tolerance = 0.005 + 0.005 * fabs(slope);

		/* Where a ReLU switches within the step there is no one slope. */
		if (fabs(up - down) > tolerance) {
			kinks++;
			continue;
		}
		live += fabs(slope) > 10 * tolerance;
		cr_assert_float_eq(gradients[w] / 2, slope, tolerance, "%s, weight %zu: %g, not %g",
				   kernels->name, w, gradients[w] / 2, slope);
	}
	cr_assert_lt(kinks, net->weight_count / 10);
	cr_assert_gt(live, net->weight_count / 10);
	free(gradients);
	free(subject.mix);
	nn_tape_free(subject.tape);
	nn_net_free(net);
}

Test(gradient, every_layer_matches_finite_differences)
{
	const char *nets[] = {
		"x = input rows=2 steps=3 channels=5; a = dense x units=19 relu; y = dense a units=2",
		"x = input steps=7 channels=3; a = dense x units=17; b = depthwise a taps=3 relu; y = depthwise b taps=4 stride=3",
		"x = input steps=5 channels=4; y = depthwise x taps=2 stride=2",
		/* The MobileNet's shape, and one layer that feeds two. */
		"x = input steps=9 channels=4; z = input channels=3; a = dense x units=8 relu; b = depthwise a taps=3 stride=2;"
		"c = dense b units=8 relu; d = concat c z; e = concat d a; f = dense e units=6 relu; y = dense f units=2",
		"x = input steps=4 channels=3; a = dense x units=5; y = rnn a units=6",
		"x = input steps=4 channels=3; a = dense x units=5; y = gru a units=17",
		"x = input rows=4 steps=2 channels=3; a = dense x units=3; y = lstm a units=9",
		"x = input rows=5 steps=3 channels=2; a = conv x filters=3 taps=3; b = conv a filters=4 taps=3; c = maxpool b size=2; y = flatten c",
		"x = input steps=6 channels=2; a = dense x units=3; y = conv a filters=5 taps=5 relu",
		/* Squeeze and excitation. */
		"x = input steps=4 channels=3; a = dense x units=6; b = mean a; c = dense b units=6; d = logistic c; y = multiply a d",
		/* A Transformer's block. */
		"x = input steps=5 channels=3; a = dense x units=8; b = position a; c = norm b; d = dense c units=24;"
		"e = attention d heads=2; f = add b e; y = last f",
		/* SiaDFP's attention in two dimensions. */
		"x = input steps=5 channels=3; m = input rows=5 steps=4 channels=2; a = dense x units=4; t = importance a;"
		"b = transpose a; c = importance b; d = transpose c; e = multiply a t; f = multiply e d; y = stack f m",
	};

	for (size_t rank = 0; nn_kernels_at(rank); rank++)
		for (size_t i = 0; i < COUNT_OF(nets); i++)
			check_gradients(nets[i], nn_kernels_at(rank));
}

Test(gradient, every_loss_matches_finite_differences)
{
	float (*const losses[])(float, float, float *) = {nn_logistic_loss, nn_huber_loss};
	const float values[] = {-60, -3, -0.2F, 0.5F, 2, 60};
	float slope, unused;

	for (size_t l = 0; l < COUNT_OF(losses); l++) {
		for (size_t v = 0; v < COUNT_OF(values); v++) {
			float rise = losses[l](values[v] + 0.01F, 0.3F, &unused) -
				     losses[l](values[v] - 0.01F, 0.3F, &unused);

			losses[l](values[v], 0.3F, &slope);
			cr_assert_float_eq(slope, rise / 0.02F, 0.002);
		}
	}
}

static float focal_for(const float *values, float *slopes)
{
	return nn_focal_loss(values[0], true, slopes) + nn_focal_loss(values[1], true, slopes + 1) +
	       nn_focal_loss(values[2], false, slopes + 2) +
	       nn_focal_loss(values[3], false, slopes + 3);
}

static float adaptive_for(const float *values, float *slopes)
{
	return nn_adaptive_loss(values, 4, slopes);
}

static float together_for(const float *values, float *slopes)
{
	return nn_contrastive_loss(values, 2, false, slopes);
}

static float apart_for(const float *values, float *slopes)
{
	return nn_contrastive_loss(values, 2, true, slopes);
}

Test(gradient, every_loss_of_several_outputs_matches_finite_differences)
{
	float (*const losses[])(const float *, float *) = {focal_for, adaptive_for, together_for,
							   apart_for};
	struct random random = {3};

	for (size_t round = 0; round < 200; round++) {
		float (*loss)(const float *, float *) = losses[round % COUNT_OF(losses)];
		float values[4] = {0}, slopes[4], unused[4];

		scatter(values, 4, loss == apart_for ? 0.7 : 3, &random);
		loss(values, slopes);
		for (size_t i = 0; i < 4; i++) {
			values[i] += STEP;
			float up = loss(values, unused);
			values[i] -= 2 * STEP;
			cr_assert_float_eq(slopes[i], (up - loss(values, unused)) / (2 * STEP),
					   0.003, "round %zu", round);
			values[i] += STEP;
		}
	}
}

Test(loss, values_are_those_of_the_papers)
{
	float slopes[4];

	cr_assert_float_eq(nn_focal_loss(0, true, slopes), 0.25 * log(2), 1e-6);
	cr_assert_float_eq(adaptive_for((float[]){0, 0, 0, 0}, slopes), 4 * 0.75 * 0.75 * log(2),
			   1e-6);
	cr_assert_float_eq(together_for((float[]){0, 0, 0.3F, 0.4F}, slopes), 0.125, 1e-6);
	cr_assert_float_eq(apart_for((float[]){0, 0, 0.12F, 0.16F}, slopes), 0.32, 1e-6);
	cr_assert_eq(apart_for((float[]){0, 0, 3, 4}, slopes), 0);
}

Test(adam, steps_by_the_rate_at_first_and_finds_a_minimum)
{
	float weights[2] = {5, -3};
	struct nn_adam adam;

	cr_assert_eq(nn_adam_init(&adam, 2), 0);
	for (int step = 0; step < 2000; step++) {
		adam.gradients[0] += 1000 * (weights[0] - 1);
		adam.gradients[1] += 0.001F * (weights[1] - 2);
		nn_adam_step(&adam, weights, 0.02F, 0);
		if (step == 0)
			cr_assert(fabsf(weights[0] - 4.98F) < 1e-5 &&
				  fabsf(weights[1] + 2.98F) < 1e-5);
	}
	cr_assert_float_eq(weights[0], 1, 0.01);
	cr_assert_float_eq(weights[1], 2, 0.01);
	nn_adam_free(&adam);
}
