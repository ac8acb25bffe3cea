#include "model/failure/methods/window_net.h"

#include <stdlib.h>
#include <string.h>

#include "model/nn/adam.h"

#define HIDDEN_SHARE 0.1
#define SCORING_BATCH 16 /* small enough to stay in the cache */
#define LOADED_BATCH 4	 /* a loaded net only scores, and the agent keeps many of them */
#define FURTHEST 4.0F	 /* from the range that training saw */

static float figure_in(const struct track *track, const struct cell *cell)
{
	return track->is_change ? cell->change : cell->level;
}

struct track track_fit(const struct cohort *cohort, size_t column, bool is_change)
{
	struct track track = {column, is_change, INFINITY};
	double sum = 0, count = 0;
	float high = -INFINITY;

	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		for (size_t row = 0; row < drive->rows; row++) {
			float figure =
				figure_in(&track, series_cell(drive, (ptrdiff_t)row, column));

			if (isnan(figure))
				continue;
			track.low = figure < track.low ? figure : track.low;
			high = figure > high ? figure : high;
			sum += figure;
			count++;
		}
	}
	track.low = count > 0 ? track.low : 0;
	track.span = high > track.low ? high - track.low : 1;
	track.usual = count > 0 ? (float)(sum / count - track.low) / track.span : 0;
	return track;
}

void track_read(const struct track *track, const struct series *drive, size_t row, size_t days,
		struct track_day *track_days, size_t stride)
{
	float unknown = track->usual, scale = 1 / track->span;

	for (size_t back = 0; back < days; back++) {
		const struct cell *cell =
			series_cell(drive, (ptrdiff_t)row - (ptrdiff_t)back, track->column);
		float value = (figure_in(track, cell) - track->low) * scale;
		bool missing = !cell->reported || isnan(value);

		value = isnan(value)	    ? unknown
			: value > FURTHEST  ? FURTHEST
			: value < -FURTHEST ? -FURTHEST
					    : value;
		unknown = track->is_change ? unknown : value;
		track_days[(days - 1 - back) * stride] = (struct track_day){
			value, missing, cell->change_point && cell->change_point <= back + 1};
	}
}

static int make_tape(struct window_net *net, size_t batch, struct error *err)
{
	net->batch = batch;
	net->tape = nn_tape_new(net->net, batch, nn_kernels_best());
	return net->tape ? 0 : fail_no_memory(err);
}

int window_net_build(struct window_net *net, const char *description, struct random *random,
		     struct error *err)
{
	net->net = nn_net_new(description, err);
	if (!net->net)
		return -1;
	nn_net_randomise(net->net, random);
	return make_tape(net, WINDOW_MAX_BATCH, err);
}

void window_net_release(void *learner)
{
	struct window_net *net = learner;

	nn_tape_free(net->tape);
	nn_net_free(net->net);
}

void window_net_read(const struct window_net *net, const struct series *drive, size_t row,
		     struct track_day *track_days)
{
	for (size_t i = 0; i < net->count; i++)
		track_read(&net->tracks[i], drive, row, net->days, track_days + i, net->count);
}

void window_net_drop_column(const struct window_net *net, struct track_day *track_days,
			    struct random *random)
{
	size_t column = net->tracks[random_below(random, net->count)].column;

	if (random_unit(random) >= HIDDEN_SHARE)
		return;
	for (size_t i = 0; i < net->count; i++)
		for (size_t day = 0; net->tracks[i].column == column && day < net->days; day++)
			track_days[day * net->count + i] =
				(struct track_day){net->tracks[i].usual, 1, 0};
}

/* Most days of a healthy drive look just like the day before, and are not run again. */
void window_net_score(const struct window_net *net, const struct window_layout *layout,
		      const struct series *drive, size_t first, float *scores)
{
	struct track_day track_days[2][WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	size_t bytes = net->days * net->count * sizeof(struct track_day);
	size_t outputs = layout->samples * nn_shape_size(nn_net_output(net->net)->shape);
	size_t fit = net->batch / layout->samples, most = fit < SCORING_BATCH ? fit : SCORING_BATCH;

	for (size_t row = first; row < drive->rows;) {
		size_t starts[SCORING_BATCH + 1], count = 0;

		for (; row < drive->rows && count < most; row++) {
			window_net_read(net, drive, row, track_days[row % 2]);
			if (count &&
			    memcmp((char *)track_days[0], (char *)track_days[1], bytes) == 0)
				continue;
			layout->load(net, track_days[row % 2], count * layout->samples);
			starts[count++] = row;
		}
		starts[count] = row;
		const float *out = nn_forward(net->tape, count * layout->samples);
		for (size_t i = 0; i < count; i++) {
			float score = layout->score(out + i * outputs);

			for (size_t same = starts[i]; same < starts[i + 1]; same++)
				scores[same - first] = score;
		}
	}
}

/* One bad batch must not throw a recurrent net far off. */
static void clip(float *gradients, size_t count)
{
	float length = sqrtf(nn_dot(gradients, gradients, count));

	for (size_t i = 0; length > 1 && i < count; i++)
		gradients[i] /= length;
}

int window_net_learn(struct window_net *net, struct window_schedule schedule, struct error *err)
{
	float *d_outputs =
		nn_floats(WINDOW_MAX_BATCH * nn_shape_size(nn_net_output(net->net)->shape));
	struct nn_adam adam;
	int result = nn_adam_init(&adam, net->net->weight_count) == 0 && d_outputs
			     ? 0
			     : fail_no_memory(err);

	for (size_t step = 0; result == 0 && step < schedule.steps; step++) {
		schedule.step(schedule.context, d_outputs);
		nn_backward(net->tape, d_outputs, adam.gradients);
		clip(adam.gradients, adam.count);
		nn_adam_step(&adam, net->net->weights,
			     schedule.rate * (1 - (float)step / (float)schedule.steps),
			     schedule.decay);
	}
	nn_adam_free(&adam);
	free(d_outputs);
	return result;
}

enum { IS_CHANGE, LOW, SPAN, USUAL, TRACK_FLOATS };

void window_net_put(const void *learner, struct safetensors *file)
{
	const struct window_net *net = learner;
	float tracks[WINDOW_MAX_TRACKS][TRACK_FLOATS];
	size_t columns[WINDOW_MAX_TRACKS];

	for (size_t i = 0; i < net->count; i++) {
		const struct track *track = &net->tracks[i];

		columns[i] = track->column;
		memcpy(tracks[i],
		       (float[]){track->is_change, track->low, track->span, track->usual},
		       sizeof(tracks[i]));
	}
	safetensors_set(file, "days", "%zu", net->days);
	method_put_columns(file, columns, net->count);
	safetensors_put(file, "tracks", tracks[0], net->count, TRACK_FLOATS);
	safetensors_put_net(file, net->net);
}

int window_net_get(struct window_net *net, const struct safetensors *file, size_t width,
		   struct error *err)
{
	float tracks[WINDOW_MAX_TRACKS][TRACK_FLOATS];
	size_t columns[WINDOW_MAX_TRACKS];
	uint64_t days;

	if (safetensors_count(file, "days", 2, WINDOW_MAX_DAYS, &days, err) < 0 ||
	    method_get_columns(file, width, WINDOW_MAX_TRACKS, columns, &net->count, err) < 0 ||
	    safetensors_get(file, "tracks", tracks[0], net->count, TRACK_FLOATS, err) < 0)
		return -1;
	net->days = days;
	for (size_t i = 0; i < net->count; i++)
		net->tracks[i] = (struct track){columns[i], tracks[i][IS_CHANGE] != 0,
						tracks[i][LOW], tracks[i][SPAN], tracks[i][USUAL]};
	net->net = safetensors_get_net(file, err);
	return net->net ? make_tape(net, LOADED_BATCH, err) : -1;
}
