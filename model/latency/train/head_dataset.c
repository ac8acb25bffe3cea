#include "model/latency/train/head_dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/latency/net/estimator.h"

/* The agent's looks come this far apart, or 2, 4 or 8 times as far. */
#define SHORTEST_LOOK_GAP_NS (375 * NS_PER_US)
#define LOOK_GAPS 4

#define WRITE_WEIGHT 0.3F /* writes still meet the stalls that reads are steered round */
#define MOST_PASSES 3	  /* over a short trace, with the looks at other times */
#define SETTLING_IOS 50	  /* before the usual latency means much */
#define MIN_SPREAD 0.25	  /* as in dataset.c */

/* The rule takes over from the head for this share of the examples, which are too few to learn. */
#define RAREST_SHARE 0.001

/* The examples are shared out evenly among these, as far as each has I/Os to give. */
enum stratum { FAST_READS, SLOW_READS, FAST_WRITES, SLOW_WRITES, STRATA };

struct builder {
	struct head_dataset *dataset;
	struct trace trace;
	struct random *random;
	size_t limit;
	const struct threshold *threshold;
	double share[STRATA]; /* to keep in one pass */
	double overall_share;
};

static bool is_example(const struct io *io)
{
	return io_moves_data(io) && io->outcome == IO_OK;
}

static enum stratum stratum_of(const struct builder *builder, const struct io *io)
{
	bool slow = io->latency_ns > threshold_for(builder->threshold, io->op, io->bytes);

	return (io->op == IO_WRITE ? FAST_WRITES : FAST_READS) + slow;
}

/* Returns the passes to make. */
static size_t plan_sample(struct builder *builder)
{
	double counts[STRATA] = {0}, all = 1, room = (double)builder->limit, most = 0;

	for (const struct io *io = builder->trace.ios;
	     io < builder->trace.ios + builder->trace.count; io++) {
		if (is_example(io)) {
			counts[stratum_of(builder, io)]++;
			all++;
		}
	}
	/* Each round hands out the room that the small strata could not fill. */
	for (size_t round = 0; round < STRATA; round++) {
		double used = 0, open = 0;

		for (size_t s = 0; s < STRATA; s++) {
			used += fmin(counts[s], most);
			open += counts[s] > most;
		}
		most += open > 0 ? (room - used) / open : 0;
	}
	for (size_t s = 0; s < STRATA; s++)
		builder->share[s] = fmin(most / fmax(counts[s], 1), 1);
	builder->overall_share = fmin(room / all, 1);
	return (size_t)fmax(fmin(room / all, MOST_PASSES), 1);
}

static int add_examples(struct builder *builder, struct estimator *estimator, struct error *err)
{
	struct head_dataset *dataset = builder->dataset;
	int64_t look_ns = 0, next_look_ns = INT64_MIN;
	struct io_estimate estimate;

	for (size_t i = 0; i < builder->trace.count && dataset->count < builder->limit; i++) {
		const struct io *io = &builder->trace.ios[i];

		if (!is_example(io) ||
		    random_unit(builder->random) >= builder->share[stratum_of(builder, io)])
			continue;
		if (io->issue_ns > next_look_ns) {
			int64_t gap_ns = SHORTEST_LOOK_GAP_NS
					 << random_below(builder->random, LOOK_GAPS);

			look_ns = io->issue_ns -
				  (int64_t)random_below(builder->random, (size_t)gap_ns);
			next_look_ns = look_ns + gap_ns;
		}
		if (estimator_ask(estimator, i, io->issue_ns - look_ns, &estimate, err) < 0)
			return -1;
		if (estimate.completions < SETTLING_IOS)
			continue;
		struct head_example *example = &dataset->examples[dataset->count++];
		memcpy(example->inputs, estimate.inputs, sizeof(estimate.inputs));
		memcpy(example->inputs + HEAD_INPUTS, estimate.context,
		       HEAD_CONTEXT * sizeof(float));
		example->log_slowdown =
			estimate_log((float)(io->latency_ns + 1) / estimate.usual_ns);
		example->weight =
			(float)(builder->overall_share / builder->share[stratum_of(builder, io)]) *
			(io->op == IO_WRITE ? WRITE_WEIGHT : 1);
	}
	return 0;
}

static int by_rule(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static int find_ranges(struct head_dataset *dataset, struct error *err)
{
	float *rules = nn_floats(dataset->count);

	if (!rules)
		return fail_no_memory(err);
	memcpy(dataset->low, dataset->examples->inputs, sizeof(dataset->low));
	memcpy(dataset->high, dataset->examples->inputs, sizeof(dataset->high));
	for (size_t i = 0; i < dataset->count; i++) {
		const float *inputs = dataset->examples[i].inputs;

		rules[i] = inputs[HEAD_RULE];
		for (size_t f = 0; f < HEAD_WIDTH; f++) {
			dataset->low[f] = inputs[f] < dataset->low[f] ? inputs[f] : dataset->low[f];
			dataset->high[f] =
				inputs[f] > dataset->high[f] ? inputs[f] : dataset->high[f];
		}
	}
	qsort(rules, dataset->count, sizeof(*rules), by_rule);
	dataset->high[HEAD_RULE] = rules[(size_t)((1 - RAREST_SHARE) * (double)dataset->count)];
	free(rules);
	return 0;
}

static void scale_examples(struct head_dataset *dataset)
{
	double sums[HEAD_WIDTH] = {0}, squares[HEAD_WIDTH] = {0}, count = (double)dataset->count;
	struct head_example *end = dataset->examples + dataset->count;

	for (struct head_example *example = dataset->examples; example < end; example++) {
		float rule = example->inputs[HEAD_RULE];

		example->inputs[HEAD_RULE] = fminf(rule, dataset->high[HEAD_RULE]);
		example->rule = rule - (1 - HEAD_RULE_SHARE) * example->inputs[HEAD_RULE];
		for (size_t f = 0; f < HEAD_WIDTH; f++) {
			sums[f] += example->inputs[f];
			squares[f] += (double)example->inputs[f] * example->inputs[f];
		}
	}
	for (size_t f = 0; f < HEAD_WIDTH; f++) {
		double mean = sums[f] / count;

		dataset->centre[f] = (float)mean;
		dataset->scale[f] =
			(float)(1 / (sqrt(fmax(squares[f] / count - mean * mean, 0)) + MIN_SPREAD));
	}
	for (struct head_example *example = dataset->examples; example < end; example++)
		for (size_t f = 0; f < HEAD_WIDTH; f++)
			example->inputs[f] =
				(example->inputs[f] - dataset->centre[f]) * dataset->scale[f];
}

int head_dataset_build(struct head_dataset *dataset, const struct latency_model *model,
		       struct trace trace, size_t limit, struct random *random, struct error *err)
{
	struct builder builder = {dataset, trace, random, limit, &model->threshold};
	size_t passes = plan_sample(&builder);

	*dataset = (struct head_dataset){calloc(limit, sizeof(struct head_example))};
	int result = dataset->examples ? 0 : fail_no_memory(err);
	while (result == 0 && passes--) {
		struct estimator *estimator = estimator_new(model, trace, err);

		result = estimator ? add_examples(&builder, estimator, err) : -1;
		estimator_free(estimator);
	}
	if (result < 0 || dataset->count == 0)
		return result;
	if (find_ranges(dataset, err) < 0)
		return -1;
	scale_examples(dataset);
	return 0;
}
