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

static void load(const struct window_net *net, const struct track_day *track_days, size_t sample)
{
	float *to = nn_values(net->tape, net->net->layers, sample);

	for (size_t day = 0; day < net->days; day++) {
		for (size_t i = 0; i < net->count; i++, track_days++) {
			*to++ = SPREAD * (track_days->value - net->tracks[i].usual);
			*to++ = track_days->missing / 2;
		}
	}
}

static float score_of(const float *outputs)
{
	return outputs[0];
}

static const struct window_layout layout = {1, load, score_of};

struct training {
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
static void load_drive(struct training *training, bool failing, size_t sample)
{
	const struct series *drive =
		training->drives[failing]
				[random_below(&training->random, training->counts[failing])];
	struct track_day track_days[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	size_t row = random_below(&training->random, drive->rows);
	struct random hiding = {random_next(&training->random)};

	for (size_t i = 0; i < intervals_of(training->options); i++) {
		ptrdiff_t ahead =
			failing ? series_row_ahead(drive,
						   (int32_t)(training->options->first_ahead + i))
				: (ptrdiff_t)row - (i > 0);
		struct random same = hiding;

		row = ahead < 0 ? row : (size_t)ahead;
		window_net_read(training->net, drive, row, track_days);
		window_net_drop_column(training->net, track_days, &same);
		load(training->net, track_days, sample + i);
	}
}

static void differentiate(const struct training *training, bool failing, const float *logits,
			  float *d_logits)
{
	size_t intervals = intervals_of(training->options);

	if (failing && training->options->loss == EARLY_ADAPTIVE && intervals > 1)
		nn_adaptive_loss(logits, intervals, d_logits);
	else if (training->options->loss == EARLY_FOCAL)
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
	struct training *training = context;
	size_t intervals = intervals_of(training->options),
	       groups = (BATCH + intervals - 1) / intervals;
	size_t failing = (size_t)ceil((double)groups * FAILING_SHARE);
	double alpha = training->options->loss == EARLY_PLAIN
			       ? (double)training->counts[1] / (double)training->counts[0]
			       : 1;

	for (size_t group = 0; group < groups; group++)
		load_drive(training, group < failing, group * intervals);
	const float *logits = nn_forward(training->net->tape, groups * intervals);
	for (size_t group = 0, at = 0; group < groups; group++) {
		double weight =
			group < failing ? alpha / (double)failing : 1 / (double)(groups - failing);

		differentiate(training, group < failing, logits + at, d_logits + at);
		for (size_t i = 0; i < intervals; i++)
			d_logits[at++] *= (float)(weight / (double)intervals);
	}
}

static int build(struct window_net *net, const struct cohort *cohort, struct training *training,
		 struct error *err)
{
	char description[NN_MAX_DESCRIPTION];
	struct feature_selection selection;

	if (feature_selection_run(&selection, cohort, err) < 0)
		return -1;
	net->days = DAYS;
	for (net->count = 0; net->count < 2 * selection.count; net->count++)
		net->tracks[net->count] =
			track_fit(cohort, selection.columns[net->count / 2], net->count % 2);
	snprintf(description, sizeof(description),
		 "days = input steps=%zu channels=%zu; %s; risk = dense state", net->days,
		 2 * net->count, backbones[training->options->backbone]);
	return window_net_build(net, description, &training->random, err);
}

static int earlybird_train(void *learner, const struct cohort *cohort,
			   const struct method_options *options, struct error *err)
{
	const struct series **drives = calloc(2 * cohort->count, sizeof(const struct series *));
	struct training training = {
		learner, options, {options->seed}, {drives, drives + cohort->count}};

	if (!drives)
		return fail_no_memory(err);
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++)
		if (!drive->failed || series_row_ahead(drive, (int32_t)options->first_ahead) >= 0)
			training.drives[drive->failed][training.counts[drive->failed]++] = drive;
	size_t steps = (size_t)fmin(LEAST_STEPS + STEPS_PER_FAILURE * (double)training.counts[1],
				    MOST_STEPS);
	int result =
		training.counts[1]
			? build(learner, cohort, &training, err)
			: fail(err, "no failed drive has a reading from the days before it failed");
	if (result == 0)
		result = window_net_learn(
			learner, (struct window_schedule){steps, RATE, DECAY, step, &training},
			err);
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
