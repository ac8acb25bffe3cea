#include "model/latency/train/train_head.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/latency/train/head_dataset.h"
#include "model/nn/adam.h"

/* Chosen on splits inside the first 60% of each real trace. */
#define BATCH ((size_t)64)
#define EPOCHS 12
#define MIN_STEPS 2000
#define PEAK_RATE 0.005
#define WEIGHT_DECAY 0.1F
#define CONTEXT_NOISE 0.8F /* or it would learn the trace by heart */
#define KNEE_SHARPNESS 6
#define SMALL_LATENESS 0.02F

#define MIN_EXAMPLES 200

/*
 * Half of the units see only the counters, and half the MobileNet's state too. The halves learn
 * apart and are averaged, which does better on later I/O than either, or than one net of both.
 */
#define HALVES 2
#define HALF_UNITS (HEAD_UNITS / HALVES)

struct trainer {
	const struct train_options *options;
	struct head_dataset dataset;
	struct random random;
	size_t half, width;
	struct nn_net *net;
	struct nn_tape *tape;
	struct nn_adam adam;
};

/*
 * What a reader loses: the doublings of latency beyond twice the usual. The knee is rounded, so
 * that the head also learns a little of the latencies below it.
 */
static float lateness(float log_slowdown)
{
	float over = KNEE_SHARPNESS * (log_slowdown - 1);

	return (over > 20 ? over : log2f(1 + exp2f(over))) / KNEE_SHARPNESS;
}

/*
 * This is zero on average when the answer has the lateness that the read is expected to have. So
 * the head gives a time, and ranks reads by what they stand to lose. Dividing by the square root
 * makes small chances of lateness count as well.
 */
static float gradient_for(const struct head_example *example, float output)
{
	float expected = lateness(output + example->rule);

	return (expected - lateness(fminf(example->log_slowdown, 10))) /
	       sqrtf(expected + SMALL_LATENESS) * example->weight;
}

static double train_batch(void *context, float rate)
{
	struct trainer *trainer = context;
	const struct head_example *picked[BATCH];
	float gradients[BATCH];
	double loss = 0;

	for (size_t slot = 0; slot < BATCH; slot++) {
		float *inputs = nn_values(trainer->tape, trainer->net->layers, slot);
		uint64_t bits = 0;

		picked[slot] =
			&trainer->dataset
				 .examples[random_below(&trainer->random, trainer->dataset.count)];
		memcpy(inputs, picked[slot]->inputs, trainer->width * sizeof(float));
		for (size_t f = HEAD_INPUTS; f < trainer->width; f++, bits >>= 8) {
			bits = f % 8 ? bits : random_next(&trainer->random);
			inputs[f] += CONTEXT_NOISE * ((float)(bits & 255) / 127.5F - 1);
		}
	}
	const float *outputs = nn_forward(trainer->tape, BATCH);
	for (size_t slot = 0; slot < BATCH; slot++) {
		gradients[slot] = gradient_for(picked[slot], outputs[slot]);
		loss += gradients[slot] * gradients[slot];
	}
	nn_backward(trainer->tape, gradients, trainer->adam.gradients);
	nn_adam_step(&trainer->adam, trainer->net->weights, rate, WEIGHT_DECAY);
	return loss / BATCH;
}

/* The scaling goes into the weights, so that a reader has none to do. */
static void merge_half(const struct trainer *trainer, struct latency_head *head)
{
	const struct head_dataset *dataset = &trainer->dataset;
	const struct nn_tensor *hidden = trainer->net->layers[1].tensors;
	const struct nn_tensor *out = nn_net_output(trainer->net)->tensors;
	const float *weights = trainer->net->weights;

	for (size_t own = 0; own < HALF_UNITS; own++) {
		size_t unit = trainer->half * HALF_UNITS + own;

		head->bias[unit] = weights[hidden[1].offset + own];
		for (size_t f = 0; f < trainer->width; f++) {
			float weight = weights[hidden[0].offset + f * HALF_UNITS + own] *
				       dataset->scale[f];

			if (f < HEAD_INPUTS)
				head->reader.weight[f][unit] = weight;
			else
				head->weight[f - HEAD_INPUTS][unit] = weight;
			head->bias[unit] -= weight * dataset->centre[f];
		}
		head->reader.out_weight[unit] = weights[out[0].offset + own] / HALVES;
	}
	head->reader.out_bias += weights[out[1].offset] / HALVES;
}

static int train_half(struct trainer *trainer, struct latency_head *head, struct error *err)
{
	size_t steps = EPOCHS * trainer->dataset.count / BATCH;
	char description[NN_MAX_DESCRIPTION];

	trainer->width = trainer->half ? HEAD_WIDTH : HEAD_INPUTS;
	snprintf(description, sizeof(description),
		 "in = input channels=%zu; hidden = dense in units=%d relu; out = dense hidden",
		 trainer->width, HALF_UNITS);
	trainer->net = nn_net_new(description, err);
	if (!trainer->net)
		return -1;
	nn_net_randomise(trainer->net, &trainer->random);
	/* It starts out agreeing with the rule. */
	for (size_t own = 0; own < HALF_UNITS; own++)
		trainer->net->weights[nn_net_output(trainer->net)->tensors[0].offset + own] *= 0.1F;
	trainer->tape = nn_tape_new(trainer->net, BATCH, nn_kernels_best());
	trainer->adam = (struct nn_adam){0};
	float first_done = TRAIN_NET_SHARE + (1 - TRAIN_NET_SHARE) * (float)trainer->half / HALVES;
	struct descent descent = {
		steps > MIN_STEPS ? steps : MIN_STEPS, PEAK_RATE, train_batch, trainer, first_done,
		(1 - TRAIN_NET_SHARE) / HALVES};
	int result = trainer->tape && nn_adam_init(&trainer->adam, trainer->net->weight_count) == 0
			     ? descent_run(&descent, trainer->options, err)
			     : fail_no_memory(err);
	if (result == 0)
		merge_half(trainer, head);
	nn_adam_free(&trainer->adam);
	nn_tape_free(trainer->tape);
	nn_net_free(trainer->net);
	return result;
}

int train_head(struct latency_model *model, struct trace trace, const struct train_options *options,
	       struct error *err)
{
	struct trainer trainer = {options, .random = {~options->seed}};
	const struct head_dataset *dataset = &trainer.dataset;
	struct latency_head *head = &model->head;
	int result = head_dataset_build(&trainer.dataset, model, trace, options->max_examples,
					&trainer.random, err);

	if (result == 0 && dataset->count >= MIN_EXAMPLES) {
		*head = (struct latency_head){0};
		memcpy(head->reader.low, dataset->low, sizeof(head->reader.low));
		memcpy(head->reader.high, dataset->high, sizeof(head->reader.high));
		memcpy(head->low, dataset->low + HEAD_INPUTS, sizeof(head->low));
		memcpy(head->high, dataset->high + HEAD_INPUTS, sizeof(head->high));
		for (; result == 0 && trainer.half < HALVES; trainer.half++)
			result = train_half(&trainer, head, err);
		model->has_head = result == 0;
	}
	free(dataset->examples);
	return result;
}
