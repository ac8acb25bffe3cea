#include "model/latency/train/train.h"

#include <math.h>
#include <stdlib.h>

#include "model/latency/train/dataset.h"
#include "model/latency/train/evaluate.h"
#include "model/latency/train/train_head.h"
#include "model/nn/adam.h"
#include "model/nn/loss.h"

/* Chosen on splits inside the first 60% of each real trace. */
#define BATCH ((size_t)64)
#define EPOCHS 10
#define MIN_STEPS 500
#define PEAK_RATE 0.01
#define WEIGHT_DECAY 0.3F
#define SIDE_WEIGHT 0.3F
#define LABEL_SOFTNESS \
	0.2F /* in doublings: a run just over the threshold is much like one just under */
#define SLOW_FEATURE_NOISE 1.7

#define FILTER_TUNING_IOS 200000

struct trainer {
	struct latency_model *model;
	struct random random;
	struct dataset dataset;
	struct nn_tape *tape;
	struct nn_adam adam;
	size_t outputs;
};

static float *load_example(struct trainer *trainer, size_t index, size_t slot)
{
	return latency_model_feed(trainer->model,
				  trainer->dataset.features + index * trainer->dataset.width,
				  trainer->tape, slot);
}

/*
 * Features that change slowly tell the net which part of the trace an example is from, and it would
 * learn the trace by heart. Noise leaves it only their broad level.
 */
static void blur_slow_features(struct trainer *trainer, float *disk)
{
	const struct feature_set *set = latency_model_features(trainer->model);

	for (size_t f = 0; f < set->disk_count; f++)
		if (set->slow >> f & 1)
			disk[f] += (float)(SLOW_FEATURE_NOISE *
					   (2 * random_unit(&trainer->random) - 1));
}

/* Returns the main output's loss alone. */
static float example_loss(const struct example *example, const float *out, size_t outputs,
			  float *d_out)
{
	const float targets[OUTPUTS] = {
		[OUT_OWN] = example->own, [OUT_LEAST] = example->least, [OUT_MEAN] = example->mean};

	for (size_t side = OUT_OWN; side < outputs && side < OUTPUTS; side++) {
		nn_huber_loss(out[side], targets[side], &d_out[side]);
		d_out[side] *= SIDE_WEIGHT;
	}
	return nn_logistic_loss(out[OUT_RUN], (float)nn_sigmoid(example->least / LABEL_SOFTNESS),
				&d_out[OUT_RUN]);
}

static double train_batch(void *context, float rate)
{
	struct trainer *trainer = context;
	size_t picked[BATCH];
	float d_out[BATCH * OUTPUTS];
	double loss = 0;

	for (size_t slot = 0; slot < BATCH; slot++) {
		picked[slot] = random_below(&trainer->random, trainer->dataset.count);
		blur_slow_features(trainer, load_example(trainer, picked[slot], slot));
	}
	const float *out = nn_forward(trainer->tape, BATCH);
	for (size_t slot = 0; slot < BATCH; slot++)
		loss += example_loss(&trainer->dataset.examples[picked[slot]],
				     out + slot * trainer->outputs, trainer->outputs,
				     d_out + slot * trainer->outputs);
	nn_backward(trainer->tape, d_out, trainer->adam.gradients);
	nn_adam_step(&trainer->adam, trainer->model->net->weights, rate, WEIGHT_DECAY);
	return loss / BATCH;
}

static int descend(struct trainer *trainer, const struct train_options *options, struct error *err)
{
	size_t steps = EPOCHS * trainer->dataset.count / BATCH;
	struct descent descent = {steps > MIN_STEPS ? steps : MIN_STEPS,
				  PEAK_RATE,
				  train_batch,
				  trainer,
				  0,
				  TRAIN_NET_SHARE};

	return descent_run(&descent, options, err);
}

/* Thinning the commoner label tilted the odds that the net learned. This tilts them back. */
static void restore_odds(struct trainer *trainer)
{
	struct nn_net *net = trainer->model->net;
	const float *weight = trainer->dataset.weight;

	net->weights[nn_net_output(net)->tensors[1].offset + OUT_RUN] +=
		logf(weight[true] / weight[false]);
}

static int choose_cut(struct trainer *trainer, struct error *err)
{
	const struct dataset *dataset = &trainer->dataset;
	struct scored *items = calloc(dataset->count, sizeof(*items));

	if (!items)
		return fail_no_memory(err);
	for (size_t i = 0; i < dataset->count; i++) {
		bool run = dataset->examples[i].run;

		load_example(trainer, i, 0);
		items[i] = (struct scored){nn_forward(trainer->tape, 1)[OUT_RUN],
					   dataset->weight[run], run};
	}
	trainer->model->cut = score_ranking(items, dataset->count).best_cut;
	free(items);
	return 0;
}

static int tune_filter(struct latency_model *model, struct trace trace, struct error *err)
{
	size_t count = trace.count < FILTER_TUNING_IOS ? trace.count : FILTER_TUNING_IOS;
	struct evaluation evaluation;

	if (evaluate_model(&evaluation, model,
			   (struct trace){trace.ios + trace.count - count, count}, 0, err) < 0)
		return -1;
	model->filter_share = evaluation_best_share(&evaluation);
	return 0;
}

static void explain_nothing_to_learn(const struct dataset *dataset,
				     const struct latency_model *model, struct error *err)
{
	if (dataset->count == 0)
		error_format(err, "too few I/Os to learn from: one example takes more than %zu",
			     model->task.history + model->task.run_length);
	else
		error_format(
			err,
			"%s I/O starts a run of %zu slower than %s, so there is nothing to learn; use a longer trace or another --threshold",
			dataset->runs ? "every" : "no", model->task.run_length,
			format_duration(model->threshold.typical_ns).text);
}

static int prepare(struct trainer *trainer, struct trace trace, size_t limit, struct error *err)
{
	struct latency_model *model = trainer->model;
	const struct dataset *dataset = &trainer->dataset;
	char description[NN_MAX_DESCRIPTION];

	if (dataset_build(&trainer->dataset, model, trace, limit, &trainer->random, err) < 0)
		return -1;
	if (dataset->count == 0 ||
	    (!model->verdict_by_rule && (dataset->runs == 0 || dataset->runs == dataset->count))) {
		explain_nothing_to_learn(dataset, model, err);
		return TRAIN_NOTHING_TO_LEARN;
	}
	arch_describe(model->task.arch, model->task.history, description);
	model->net = nn_net_new(description, err);
	if (!model->net)
		return -1;
	nn_net_randomise(model->net, &trainer->random);
	trainer->outputs = nn_shape_size(nn_net_output(model->net)->shape);
	trainer->tape = nn_tape_new(model->net, BATCH, nn_kernels_best());
	if (!trainer->tape || nn_adam_init(&trainer->adam, model->net->weight_count) < 0)
		return fail_no_memory(err);
	return 0;
}

int latency_train(struct latency_model *model, struct trace trace,
		  const struct train_options *options, struct error *err)
{
	struct trainer trainer = {.model = model, .random = {options->seed}};
	int result = prepare(&trainer, trace, options->max_examples, err);

	if (result == 0)
		result = descend(&trainer, options, err);
	if (result == 0 && !model->verdict_by_rule) {
		restore_odds(&trainer);
		result = choose_cut(&trainer, err);
	}
	if (result == 0)
		result = tune_filter(model, trace, err);
	nn_adam_free(&trainer.adam);
	nn_tape_free(trainer.tape);
	dataset_free(&trainer.dataset);
	if (result == 0 && latency_model_hidden(model))
		result = train_head(model, trace, options, err);
	if (result < 0) {
		nn_net_free(model->net);
		model->net = NULL;
	}
	return result;
}
