/*
 * SiaDFP (Fang et al., 2024): one net embeds each half of a window, and the distance between the
 * two says how far the drive has moved from its own past.
 */
#include "model/failure/methods/siadfp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/failure/methods/siadfp_data.h"
#include "model/nn/loss.h"

#define EMBEDDING 8
#define BATCH 32
#define RATE 3e-3F
#define DECAY 0.1F
#define STEPS_PER_FAILURE 4
#define LEAST_STEPS 200
#define MOST_STEPS 10000
#define STILL 0.01F
#define KEEP_STILL_ONE_IN 100
#define FAILING_IN_BATCH 3 /* more, and every drive with a symptom is at the margin */
#define SPREAD 4	   /* of the inputs, whose range the rare worst drives set */

const char *const siadfp_part_names[] = {
	"attribute-selection",
	"window-selection",
	"change-points",
	"day-attention",
	"attribute-attention",
	"cnn",
	"lstm",
	"siamese",
	"contrastive-loss",
	"upsampling",
	"region-sampling",
};

enum { VALUES, MARKS };

static size_t steps_of(const struct window_net *net)
{
	return net->net->layers[VALUES].shape.steps;
}

static bool is_siamese(const struct window_net *net)
{
	return steps_of(net) < net->days;
}

/* The marks are of what is missing and, if the net has a channel for them, of change points. */
static void load(const struct window_net *net, const struct track_day *track_days, size_t sample)
{
	const struct nn_layer *inputs = net->net->layers;
	float *values = nn_values(net->tape, &inputs[VALUES], sample);
	float *marks = nn_values(net->tape, &inputs[MARKS], sample);

	for (size_t day = 0; day < net->days; day++) {
		for (size_t i = 0; i < net->count; i++, track_days++) {
			*values++ = SPREAD * (track_days->value - net->tracks[i].usual);
			*marks++ = track_days->missing / 4;
			if (inputs[MARKS].shape.channels > 1)
				*marks++ = track_days->change_point;
		}
	}
}

/* As log odds: even at half the margin. */
#define STEEPNESS 8

static float score_of_pair(const float *outputs)
{
	return STEEPNESS * (nn_pair_distance(outputs, EMBEDDING) - 0.5F);
}

static float score_of_one(const float *outputs)
{
	return outputs[0];
}

static const struct window_layout *layout_of(const struct window_net *net)
{
	static const struct window_layout pair = {2, load, score_of_pair},
					  one = {1, load, score_of_one};

	return is_siamese(net) ? &pair : &one;
}

static int build(struct window_net *net, const struct method_options *options,
		 struct random *random, struct error *err)
{
	bool by_day = siadfp_has(options, SIADFP_DAY_ATTENTION);
	bool by_attribute = siadfp_has(options, SIADFP_ATTRIBUTE_ATTENTION);
	bool siamese = siadfp_has(options, SIADFP_SIAMESE), cnn = siadfp_has(options, SIADFP_CNN);
	size_t steps = siamese ? net->days / 2 : net->days;
	char description[NN_MAX_DESCRIPTION], *end = description;

	end += sprintf(
		end,
		"values = input steps=%zu channels=%zu; marks = input rows=%zu steps=%zu channels=%d;",
		steps, net->count, steps, net->count,
		1 + siadfp_has(options, SIADFP_CHANGE_POINTS));
	const char *last = "values";
	if (by_day) {
		end = stpcpy(end, "alpha = importance values; by_day = multiply values alpha;");
		last = "by_day";
	}
	if (by_attribute) {
		end += sprintf(end,
			       "turned = transpose values; weights = importance turned;"
			       "beta = transpose weights; by_attribute = multiply %s beta;",
			       last);
		last = "by_attribute";
	}
	end += sprintf(end, "map = stack %s marks;", last);
	if (cnn)
		end = stpcpy(
			end,
			"found = conv map filters=8 taps=3 relu; pooled = maxpool found size=2;");
	last = cnn ? "pooled" : "map";
	if (siadfp_has(options, SIADFP_LSTM))
		end += sprintf(end, "state = lstm %s units=16;", last);
	else
		end += sprintf(end, "state = flatten %s;", last);
	sprintf(end, "out = dense state units=%d", siamese ? EMBEDDING : 1);
	return window_net_build(net, description, random, err);
}

struct training {
	struct window_net *net;
	const struct method_options *options;
	struct random random;
	struct siadfp_windows windows;
	size_t healthy; /* they come first */
};

static bool is_still(const struct window_net *net, struct siadfp_window window)
{
	struct track_day track_days[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	size_t half = net->days / 2 * net->count;

	window_net_read(net, window.drive, window.row, track_days);
	for (size_t i = 0; i < half; i++)
		if (fabsf(track_days[i].value - track_days[half + i].value) > STILL)
			return false;
	return true;
}

/*
 * Equal halves are at no distance whatever the weights, and most windows are so. A few are kept,
 * to teach that missing days alone are no sign.
 */
static void thin_still_windows(struct training *training)
{
	size_t kept = 0, still = 0;

	for (size_t i = 0; i < training->windows.count; i++) {
		struct siadfp_window window = training->windows.items[i];

		if (is_siamese(training->net) && is_still(training->net, window) &&
		    still++ % KEEP_STILL_ONE_IN)
			continue;
		training->windows.items[kept++] = window;
		training->healthy += !window.drive->failed;
	}
	training->windows.count = kept;
}

static void differentiate(const struct training *training, bool failing, const float *outputs,
			  float *d_outputs)
{
	float d_logit, distance = nn_pair_distance(outputs, EMBEDDING);

	if (siadfp_has(training->options, SIADFP_CONTRASTIVE_LOSS)) {
		nn_contrastive_loss(outputs, EMBEDDING, failing, d_outputs);
		return;
	}
	/* Drawing the pair together has the gradient of the distance, times the distance. */
	nn_logistic_loss(score_of_pair(outputs), failing, &d_logit);
	nn_contrastive_loss(outputs, EMBEDDING, false, d_outputs);
	for (size_t i = 0; distance > 0 && i < (size_t)2 * EMBEDDING; i++)
		d_outputs[i] *= d_logit * STEEPNESS / distance;
}

static void step(void *context, float *d_outputs)
{
	struct training *training = context;
	struct track_day track_days[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	size_t samples = layout_of(training->net)->samples, size = samples > 1 ? 2 * EMBEDDING : 1;
	size_t failing = training->windows.count - training->healthy;
	size_t failing_here = !failing ? 0 : training->healthy ? FAILING_IN_BATCH : BATCH;

	for (size_t i = 0; i < BATCH; i++) {
		size_t drawn =
			i < failing_here
				? training->healthy + random_below(&training->random, failing)
				: random_below(&training->random, training->healthy);
		struct siadfp_window window = training->windows.items[drawn];

		window_net_read(training->net, window.drive, window.row, track_days);
		window_net_drop_column(training->net, track_days, &training->random);
		load(training->net, track_days, i * samples);
	}
	const float *outputs = nn_forward(training->net->tape, BATCH * samples);
	for (size_t i = 0; i < BATCH; i++)
		if (samples > 1)
			differentiate(training, i < failing_here, outputs + i * size,
				      d_outputs + i * size);
		else
			nn_logistic_loss(outputs[i], i < failing_here, &d_outputs[i]);
	for (size_t i = 0; i < BATCH * size; i++)
		d_outputs[i] /= BATCH;
}

static int siadfp_train(void *learner, const struct cohort *cohort,
			const struct method_options *options, struct error *err)
{
	struct training training = {learner, options, {options->seed}};
	size_t steps =
		(size_t)fmin(LEAST_STEPS + STEPS_PER_FAILURE * (double)cohort->failed, MOST_STEPS);

	siadfp_select(training.net, cohort, options);
	if (build(training.net, options, &training.random, err) < 0)
		return -1;
	int result = siadfp_sample(&training.windows, training.net, cohort, options) < 0
			     ? fail_no_memory(err)
			     : 0;
	if (result == 0) {
		thin_still_windows(&training);
		result = window_net_learn(
			training.net,
			(struct window_schedule){training.windows.count ? steps : 0, RATE, DECAY,
						 step, &training},
			err);
	}
	free(training.windows.items);
	return result;
}

static void siadfp_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	window_net_score(learner, layout_of(learner), drive, first, scores);
}

static bool has_weights(const struct nn_layer *layer, size_t count)
{
	return layer && nn_shape_size(layer->shape) == count;
}

bool siadfp_attention(void *learner, const struct series *drive, struct siadfp_map *map)
{
	const struct window_net *net = learner;
	const struct nn_layer *alpha = nn_net_layer(net->net, "alpha"),
			      *beta = nn_net_layer(net->net, "beta");
	size_t steps = steps_of(net);

	if (!has_weights(alpha, steps) || !has_weights(beta, net->count))
		return false;
	map->days = net->days;
	map->count = net->count;
	map->tracks = net->tracks;
	window_net_read(net, drive, drive->rows - 1, map->track_days);
	load(net, map->track_days, 0);
	nn_forward(net->tape, net->days / steps);
	for (size_t day = 0; day < net->days; day++)
		for (size_t i = 0; i < net->count; i++)
			map->weights[day * net->count + i] =
				nn_values(net->tape, alpha, day / steps)[day % steps] *
				nn_values(net->tape, beta, day / steps)[i];
	return true;
}

static int siadfp_get(void *learner, const struct safetensors *file, size_t width,
		      struct error *err)
{
	struct window_net *net = learner;

	if (window_net_get(net, file, width, err) < 0)
		return -1;
	size_t steps = is_siamese(net) ? net->days / 2 : net->days;
	size_t marks = net->net->layers[MARKS].shape.channels > 1 ? 2 : 1;
	if (net->days % 2 ||
	    nn_shape_size(nn_net_output(net->net)->shape) != (is_siamese(net) ? EMBEDDING : 1))
		return fail(err, "the net does not fit a window of %zu days", net->days);
	if (nn_net_check_input(net->net, VALUES, (struct nn_shape){1, steps, net->count}, err) < 0)
		return -1;
	return nn_net_check_input(net->net, MARKS, (struct nn_shape){steps, net->count, marks},
				  err);
}

const struct method method_siadfp = {
	.name = "siadfp",
	.size = sizeof(struct window_net),
	.train = siadfp_train,
	.score = siadfp_score,
	.put = window_net_put,
	.get = siadfp_get,
	.release = window_net_release,
};
