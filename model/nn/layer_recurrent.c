/*
 * rnn, gru or lstm SOURCE units=N: reads a sequence, and gives its state after the last step.
 * The source's rows are the steps if it has several, each row flattened.
 */
#include <string.h>

#include "model/nn/linear.h"

enum { INPUT, RECURRENT, BIAS };

/*
 * One step of a batch. Arrays of gates are [batch][gates * units], and the others [batch][units].
 * A gate's sum has two parts, from the input and from the state, because a GRU weighs them apart.
 */
struct step {
	const struct nn_kernels *kernels;
	size_t batch, units;
	float *from_input, *from_state; /* forward() may overwrite both, to suit backward() */
	const float *state_before, *cell_before;
	float *state, *cell;
	float *extra; /* as forward() likes */

	/* backward() turns these into those of the step before, less what comes through the sums.
	 */
	float *d_state, *d_cell;
};

struct cell {
	size_t gates;
	void (*forward)(const struct step *s);
	void (*backward)(const struct step *s, float *d_from_input, float *d_from_state);
};

static void rnn_forward(const struct step *s)
{
	size_t count = s->batch * s->units;

	for (size_t i = 0; i < count; i++)
		s->state[i] = s->from_input[i] + s->from_state[i];
	s->kernels->tanh(s->state, count);
}

static void rnn_backward(const struct step *s, float *d_from_input, float *d_from_state)
{
	for (size_t i = 0; i < s->batch * s->units; i++) {
		d_from_input[i] = d_from_state[i] = s->d_state[i] * (1 - s->state[i] * s->state[i]);
		s->d_state[i] = 0;
	}
}

/* The gates are reset, keep and candidate. The first two end up in `from_input`. */
static void gru_forward(const struct step *s)
{
	size_t n = s->units;

	for (size_t b = 0; b < s->batch; b++) {
		float *restrict gates = s->from_input + 3 * n * b, *restrict fresh =
									   s->extra + n * b;
		const float *restrict from_state = s->from_state + 3 * n * b;

		nn_accumulate(gates, from_state, 2 * n);
		s->kernels->logistic(gates, 2 * n);
		for (size_t u = 0; u < n; u++)
			fresh[u] = gates[2 * n + u] + gates[u] * from_state[2 * n + u];
	}
	s->kernels->tanh(s->extra, s->batch * n);
	for (size_t b = 0; b < s->batch; b++)
		for (size_t u = 0, i = b * n; u < n; u++, i++)
			s->state[i] = s->extra[i] + s->from_input[(3 * b + 1) * n + u] *
							    (s->state_before[i] - s->extra[i]);
}

static void gru_backward(const struct step *s, float *d_from_input, float *d_from_state)
{
	size_t n = s->units;

	for (size_t b = 0; b < s->batch; b++) {
		for (size_t i = b * n, g = 3 * i; i < (b + 1) * n; i++, g++) {
			float reset = s->from_input[g], keep = s->from_input[g + n];
			float fresh = s->extra[i], d = s->d_state[i];
			float d_fresh = d * (1 - keep) * (1 - fresh * fresh);

			d_from_input[g] = d_from_state[g] =
				d_fresh * s->from_state[g + 2 * n] * reset * (1 - reset);
			d_from_input[g + n] = d_from_state[g + n] =
				d * (s->state_before[i] - fresh) * keep * (1 - keep);
			d_from_input[g + 2 * n] = d_fresh;
			d_from_state[g + 2 * n] = d_fresh * reset;
			s->d_state[i] = d * keep;
		}
	}
}

/*
 * The gates are input, forget, output and candidate, and end up in `from_input`. One logistic
 * function serves all four, as tanh(x) is 2 * logistic(2x) - 1. The forget gate starts open.
 */
static void lstm_forward(const struct step *s)
{
	size_t n = s->units;

	nn_accumulate(s->from_input, s->from_state, s->batch * 4 * n);
	for (float *gates = s->from_input; gates < s->from_input + s->batch * 4 * n;
	     gates += 4 * n) {
		for (size_t u = 0; u < n; u++) {
			gates[n + u] += 1;
			gates[3 * n + u] *= 2;
		}
	}
	s->kernels->logistic(s->from_input, s->batch * 4 * n);
	for (size_t b = 0; b < s->batch; b++) {
		const float *restrict gates = s->from_input + 4 * n * b;
		const float *restrict before = s->cell_before + n * b;
		float *restrict cell = s->cell + n * b;

		for (size_t u = 0; u < n; u++)
			cell[u] = gates[n + u] * before[u] + gates[u] * (2 * gates[3 * n + u] - 1);
	}
	memcpy(s->extra, s->cell, s->batch * n * sizeof(float));
	s->kernels->tanh(s->extra, s->batch * n);
	for (size_t b = 0; b < s->batch; b++)
		for (size_t u = 0; u < n; u++)
			s->state[b * n + u] =
				s->from_input[(4 * b + 2) * n + u] * s->extra[b * n + u];
}

static void lstm_backward(const struct step *s, float *d_from_input, float *d_from_state)
{
	size_t n = s->units;

	for (size_t b = 0; b < s->batch; b++) {
		for (size_t i = b * n, g = 4 * i; i < (b + 1) * n; i++, g++) {
			float in = s->from_input[g], forget = s->from_input[g + n];
			float out = s->from_input[g + 2 * n],
			      fresh = 2 * s->from_input[g + 3 * n] - 1;
			float shown = s->extra[i];
			float d_cell = s->d_cell[i] + s->d_state[i] * out * (1 - shown * shown);

			d_from_input[g] = d_cell * fresh * in * (1 - in);
			d_from_input[g + n] = d_cell * s->cell_before[i] * forget * (1 - forget);
			d_from_input[g + 2 * n] = s->d_state[i] * shown * out * (1 - out);
			d_from_input[g + 3 * n] = d_cell * in * (1 - fresh * fresh);
			s->d_cell[i] = d_cell * forget;
			s->d_state[i] = 0;
		}
	}
	memcpy(d_from_state, d_from_input, s->batch * 4 * n * sizeof(float));
}

static const struct cell *cell_of(const struct nn_layer *layer)
{
	static const struct cell rnn = {1, rnn_forward, rnn_backward},
				 gru = {3, gru_forward, gru_backward},
				 lstm = {4, lstm_forward, lstm_backward};

	return layer->kind == &nn_rnn ? &rnn : layer->kind == &nn_gru ? &gru : &lstm;
}

static size_t steps_of(const struct nn_layer *layer)
{
	struct nn_shape in = layer->sources[0]->shape;

	return in.rows > 1 ? in.rows : in.steps;
}

/*
 * The memory has a block for each step, of its two sums, state, cell and extra. Before those is one
 * whose state and cell are zero, and where backward() works.
 */
static size_t block_of(const struct nn_layer *layer)
{
	return (2 * cell_of(layer)->gates + 3) * layer->shape.channels;
}

static int recurrent_plan(struct nn_layer *layer, struct error *err)
{
	size_t units = layer->options[0], sums = cell_of(layer)->gates * units;
	size_t inputs = nn_shape_size(layer->sources[0]->shape) / steps_of(layer);

	layer->shape = (struct nn_shape){1, 1, units};
	layer->tensors[INPUT] = (struct nn_tensor){"input", inputs, sums, inputs, 0};
	layer->tensors[RECURRENT] = (struct nn_tensor){"recurrent", units, sums, 2 * units, 0};
	layer->tensors[BIAS] = (struct nn_tensor){"bias", 1, sums, 0, 0};
	layer->memory =
		(steps_of(layer) + 1) * block_of(layer) + steps_of(layer) * sums + 2 * units;
	layer->scratch = (inputs + units) * sums;
	return 0;
}

/* Step t has block t + 1. */
static struct step block_at(const struct nn_layer *layer, const struct nn_pass *pass, size_t index)
{
	size_t states = pass->batch * layer->shape.channels, sums = cell_of(layer)->gates * states;
	size_t block = pass->batch * block_of(layer);
	float *at = pass->memory + index * block, *state = at + 2 * sums;
	float *d_state = pass->memory + (steps_of(layer) + 1) * block;
	const float *before = index ? state - block : state;

	return (struct step){pass->kernels,
			     pass->batch,
			     layer->shape.channels,
			     at,
			     at + sums,
			     before,
			     before + states,
			     state,
			     state + states,
			     state + 2 * states,
			     d_state,
			     d_state + states};
}

static void recurrent_forward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	size_t steps = steps_of(layer), inputs = layer->tensors[INPUT].rows;
	struct step step = block_at(layer, pass, 0);
	const float *zeros = memset(pass->memory, 0, pass->batch * block_of(layer) * sizeof(float));

	for (size_t t = 0; t < steps; t++) {
		step = block_at(layer, pass, t + 1);
		pass->kernels->product(&(struct nn_product){
			.rows = pass->batch,
			.cols = layer->tensors[INPUT].cols,
			.depth = inputs,
			.left = pass->in[0] + t * inputs,
			.left_row = steps * inputs,
			.left_depth = 1,
			.right = pass->weights[INPUT],
			.start = pass->weights[BIAS],
			.out = step.from_input,
		});
		nn_linear_forward(
			nn_linear_of(layer, pass, RECURRENT, step.state_before, pass->batch), zeros,
			false, step.from_state);
		cell_of(layer)->forward(&step);
	}
	memcpy(pass->out, step.state, pass->batch * step.units * sizeof(float));
}

static void recurrent_backward(const struct nn_layer *layer, const struct nn_pass *pass)
{
	struct step work = block_at(layer, pass, 0);
	size_t steps = steps_of(layer), sums = layer->tensors[INPUT].cols;
	size_t states = pass->batch * work.units;
	float *d_sums = work.d_cell + states; /* [batch][steps][sums], as the source is laid out */

	memcpy(work.d_state, pass->d_out, states * sizeof(float));
	memset(work.d_cell, 0, states * sizeof(float));
	for (size_t t = steps; t-- > 0;) {
		struct step step = block_at(layer, pass, t + 1);
		struct nn_linear map =
			nn_linear_of(layer, pass, RECURRENT, step.state_before, pass->batch);

		cell_of(layer)->backward(&step, work.from_input, work.from_state);
		nn_linear_learn(map, work.from_state, pass->d_weights[RECURRENT], NULL);
		nn_linear_pass_back(map, work.from_state, work.d_state, pass->scratch);
		for (size_t b = 0; b < pass->batch; b++)
			memcpy(d_sums + (b * steps + t) * sums, work.from_input + b * sums,
			       sums * sizeof(float));
	}
	struct nn_linear map = nn_linear_of(layer, pass, INPUT, pass->in[0], pass->batch * steps);
	nn_linear_learn(map, d_sums, pass->d_weights[INPUT], pass->d_weights[BIAS]);
	if (pass->d_in[0])
		nn_linear_pass_back(map, d_sums, pass->d_in[0], pass->scratch);
}

#define RECURRENT_KIND(kind_name)                                                                \
	{                                                                                        \
		.name = (kind_name), .sources = 1, .options = {"units"}, .plan = recurrent_plan, \
		.forward = recurrent_forward, .backward = recurrent_backward,                    \
	}

const struct nn_layer_kind nn_rnn = RECURRENT_KIND("rnn"), nn_gru = RECURRENT_KIND("gru"),
			   nn_lstm = RECURRENT_KIND("lstm");
