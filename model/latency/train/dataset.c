#include "model/latency/train/dataset.h"

#include <math.h>
#include <stdlib.h>

#include "model/latency/label.h"
#include "model/latency/replay.h"

/*
 * Added to each feature's spread. One that barely moved in training, as space used often does,
 * would otherwise be blown up into a clock by which to memorise the trace.
 */
#define MIN_SPREAD 0.25

struct builder {
	struct dataset *dataset;
	const struct latency_model *model;
	struct trace trace;
	const int8_t *labels;
	struct random *random;
	size_t left[2], wanted[2]; /* by label */
};

static struct example describe(const struct builder *builder, size_t index)
{
	const struct latency_model *model = builder->model;
	struct example example = {.run = builder->labels[index] == LABEL_RUN, .least = INFINITY};

	/* A labelled I/O has its whole run inside the trace. */
	for (size_t seen = 0; seen < model->task.run_length; index++) {
		const struct io *io = &builder->trace.ios[index];

		if (!io_moves_data(io))
			continue;
		float excess = log2f((float)(io->latency_ns + 1) /
				     (float)threshold_for(&model->threshold, io->op, io->bytes));
		if (seen++ == 0)
			example.own = excess;
		example.least = fminf(example.least, excess);
		example.mean += excess / (float)model->task.run_length;
	}
	return example;
}

/* Selection sampling: one pass, and every subset of the wanted size is as likely as any other. */
static void consider(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct builder *builder = context;
	struct dataset *dataset = builder->dataset;
	size_t history = builder->model->task.history;

	if (builder->labels[index] == LABEL_UNKNOWN)
		return;
	bool run = builder->labels[index] == LABEL_RUN;
	if (random_below(builder->random, builder->left[run]--) >= builder->wanted[run])
		return;
	builder->wanted[run]--;
	if (window->past.completions < history)
		return;
	latency_model_features(builder->model)
		->fill(window, history, now_ns,
		       dataset->features + dataset->count * dataset->width);
	dataset->examples[dataset->count++] = describe(builder, index);
	dataset->runs += run;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static int collect(struct builder *builder, size_t limit, struct error *err)
{
	struct dataset *dataset = builder->dataset;
	size_t *left = builder->left, *wanted = builder->wanted;

	for (size_t i = 0; i < builder->trace.count; i++)
		if (builder->labels[i] != LABEL_UNKNOWN)
			left[builder->labels[i] == LABEL_RUN]++;
	wanted[false] = smaller(left[false], limit - smaller(left[true], limit / 3));
	wanted[true] = smaller(left[true], limit - wanted[false]);
	for (size_t run = 0; run < 2; run++)
		dataset->weight[run] = wanted[run] ? (float)left[run] / (float)wanted[run] : 1;

	size_t count = wanted[false] + wanted[true];
	dataset->features = nn_floats(count * dataset->width);
	dataset->examples = calloc(count + 1, sizeof(*dataset->examples));
	if (!dataset->features || !dataset->examples)
		return fail_no_memory(err);
	return replay_each(builder->trace, 0, builder->model->task.delay_ns, consider, builder,
			   err);
}

static void fit_scaling(const struct dataset *dataset, struct latency_model *model)
{
	size_t each = latency_model_features(model)->step_count,
	       step_floats = model->task.history * each;
	double sums[FEATURES_MAX] = {0}, squares[FEATURES_MAX] = {0};

	for (size_t i = 0; i < dataset->count; i++) {
		for (size_t f = 0; f < dataset->width; f++) {
			double value = dataset->features[i * dataset->width + f];

			sums[f] += value;
			squares[f] += value * value;
		}
	}
	for (size_t s = 0; s < feature_set_width(latency_model_features(model), 1); s++) {
		size_t first = s < each ? s : step_floats + s - each;
		size_t steps = s < each ? model->task.history : 1;
		double mean = 0, square = 0, count = (double)(steps * dataset->count);

		for (size_t step = 0; step < steps; step++) {
			mean += sums[first + step * each] / count;
			square += squares[first + step * each] / count;
		}
		double variance = fmax(square - mean * mean, 0);
		model->centre[s] = (float)mean;
		/*
		 * The net learns nothing about a constant, so it must not react when that changes.
		 */
		model->scale[s] = variance < 1e-9 ? 0 : (float)(1 / (sqrt(variance) + MIN_SPREAD));
	}
}

int dataset_build(struct dataset *dataset, struct latency_model *model, struct trace trace,
		  size_t limit, struct random *random, struct error *err)
{
	int8_t *labels = label_trace(trace, &model->threshold, model->task.run_length);
	struct builder builder = {dataset, model, trace, labels, random, {0}, {0}};

	*dataset = (struct dataset){
		.width = feature_set_width(latency_model_features(model), model->task.history)};
	int result = labels ? collect(&builder, limit, err) : fail_no_memory(err);
	free(labels);
	if (result < 0 || dataset->count == 0)
		return result;
	fit_scaling(dataset, model);
	for (size_t i = 0; i < dataset->count; i++)
		latency_model_scale(model, dataset->features + i * dataset->width);
	return 0;
}

void dataset_free(struct dataset *dataset)
{
	free(dataset->features);
	free(dataset->examples);
}
