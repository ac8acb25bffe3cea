/*
 * Early Bird: one net learns each failure from 1 to N days ahead, with a loss that leans on the
 * distances it finds hardest. With other options it is each of the paper's baselines.
 */
#include <stdio.h>
#include <stdlib.h>

#include "model/failure/methods/feature_selection.h"
#include "model/failure/methods/window_net.h"
#include "model/nn/loss.h"

#define DAYS 14
#define BATCH 64 /* as in the paper, which also has Adam at this rate */
#define RATE 2e-3F
#define DECAY 0.1F
#define STEPS_PER_FAILURE 10
#define LEAST_STEPS 300
#define MOST_STEPS 20000
#define FAILING_SHARE 0.125 /* of a batch */
#define SPREAD 8	    /* of the inputs, whose range the rare worst drives set */

const char *const early_backbone_names[] = {"lstm", "gru", "rnn", "transformer"};
const char *const early_loss_names[] = {"adaptive", "focal", "plain"};

static const char *const backbones[EARLY_BACKBONES] = {
	"state = lstm days units=16",
	"state = gru days units=16",
	"state = rnn days units=16",
	"embedded = dense days units=16; placed = position embedded; normed = norm placed;"
	"heads = dense normed units=48; mixed = attention heads heads=2; joined = dense mixed units=16;"
	"attended = add placed joined; today = last attended; renormed = norm today;"
	"wide = dense renormed units=32 relu; narrow = dense wide units=16; state = add today narrow",
};

static void load(const struct window_net *net, const struct spot *spots, size_t sample)
{
	float *to = nn_values(net->tape, net->net->layers, sample);

	for (size_t day = 0; day < net->days; day++) {
		for (size_t i = 0; i < net->count; i++, spots++) {
			*to++ = SPREAD * (spots->value - net->tracks[i].usual);
			*to++ = spots->missing / 2;
		}
	}
}

static float score_of(const float *outputs)
{
	return outputs[0];
}

static const struct window_layout layout = {1, load, score_of};

struct lesson {
	struct window_net *net;
	const struct method_options *options;
	struct random random;
	const struct series **drives[2]; /* the healthy, and those that failed */
	size_t counts[2];
};

static size_t intervals_of(const struct method_options *options)
{
	return options->last_ahead - options->first_ahead + 1;
}

/* A healthy drive's intervals count back from a day drawn at random. */
static void load_drive(struct lesson *lesson, bool failing, size_t sample)
{
	const struct series *drive =
		lesson->drives[failing][random_below(&lesson->random, lesson->counts[failing])];
	struct spot spots[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	size_t row = random_below(&lesson->random, drive->rows);
	struct random hiding = {random_next(&lesson->random)};

	for (size_t i = 0; i < intervals_of(lesson->options); i++) {
		ptrdiff_t ahead =
			failing ? series_row_ahead(drive,
						   (int32_t)(lesson->options->first_ahead + i))
				: (ptrdiff_t)row - (i > 0);
		struct random same = hiding;

		row = ahead < 0 ? row : (size_t)ahead;
		window_net_read(lesson->net, drive, row, spots);
		window_net_hide(lesson->net, spots, &same);
		load(lesson->net, spots, sample + i);
	}
}

static void differentiate(const struct lesson *lesson, bool failing, const float *logits,
			  float *d_logits)
{
	size_t intervals = intervals_of(lesson->options);

	if (failing && lesson->options->loss == EARLY_ADAPTIVE && intervals > 1)
		nn_adaptive_loss(logits, intervals, d_logits);
	else if (lesson->options->loss == EARLY_FOCAL)
		for (size_t i = 0; i < intervals; i++)
			nn_focal_loss(logits[i], failing, &d_logits[i]);
	else
		for (size_t i = 0; i < intervals; i++)
			nn_logistic_loss(logits[i], failing, &d_logits[i]);
}

/*
 * Every batch has some failing drives, weighted back to their share of the cohort. Alpha then
 * weighs them up to half; the plain loss, as in the paper, has no alpha.
 */
static void step(void *context, float *d_logits)
{
	struct lesson *lesson = context;
	size_t intervals = intervals_of(lesson->options),
	       groups = (BATCH + intervals - 1) / intervals;
	size_t failing = (size_t)ceil((double)groups * FAILING_SHARE);
	double alpha = lesson->options->loss == EARLY_PLAIN
			       ? (double)lesson->counts[1] / (double)lesson->counts[0]
			       : 1;

	for (size_t group = 0; group < groups; group++)
		load_drive(lesson, group < failing, group * intervals);
	const float *logits = nn_forward(lesson->net->tape, groups * intervals);
	for (size_t group = 0, at = 0; group < groups; group++) {
		double weight =
			group < failing ? alpha / (double)failing : 1 / (double)(groups - failing);

		differentiate(lesson, group < failing, logits + at, d_logits + at);
		for (size_t i = 0; i < intervals; i++)
			d_logits[at++] *= (float)(weight / (double)intervals);
	}
}

static int build(struct window_net *net, const struct cohort *cohort, struct lesson *lesson,
		 struct error *err)
{
	char description[NN_MAX_DESCRIPTION];
	struct clues clues;

	if (clues_find(&clues, cohort, err) < 0)
		return -1;
	net->days = DAYS;
	for (net->count = 0; net->count < 2 * clues.count; net->count++)
		net->tracks[net->count] =
			track_fit(cohort, clues.columns[net->count / 2], net->count % 2);
	snprintf(description, sizeof(description),
		 "days = input steps=%zu channels=%zu; %s; risk = dense state", net->days,
		 2 * net->count, backbones[lesson->options->backbone]);
	return window_net_build(net, description, &lesson->random, err);
}

static int earlybird_train(void *learner, const struct cohort *cohort,
			   const struct method_options *options, struct error *err)
{
	const struct series **drives = calloc(2 * cohort->count, sizeof(const struct series *));
	struct lesson lesson = {
		learner, options, {options->seed}, {drives, drives + cohort->count}};

	if (!drives)
		return fail_no_memory(err);
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		if (!drive->failed || series_row_ahead(drive, (int32_t)options->first_ahead) >= 0)
			lesson.drives[drive->failed][lesson.counts[drive->failed]++] = drive;
	size_t steps = (size_t)fmin(LEAST_STEPS + STEPS_PER_FAILURE * (double)lesson.counts[1],
				    MOST_STEPS);
	int result =
		lesson.counts[1]
			? build(learner, cohort, &lesson, err)
			: fail(err, "no failed drive has a reading from the days before it failed");
	if (result == 0)
		result = window_net_learn(
			learner, (struct window_schedule){steps, RATE, DECAY, step, &lesson}, err);
	free(drives);
	return result;
}

static void earlybird_score(void *learner, const struct series *drive, size_t first, float *scores)
{
	window_net_score(learner, &layout, drive, first, scores);
}

static int earlybird_get(void *learner, const struct safetensors *file, size_t width,
			 struct error *err)
{
	struct window_net *net = learner;

	if (window_net_get(net, file, width, err) < 0)
		return -1;
	return nn_net_check_input(net->net, 0, (struct nn_shape){1, net->days, 2 * net->count},
				  err);
}

const struct method method_earlybird = {
	.name = "earlybird",
	.size = sizeof(struct window_net),
	.train = earlybird_train,
	.score = earlybird_score,
	.put = window_net_put,
	.get = earlybird_get,
	.release = window_net_release,
};
