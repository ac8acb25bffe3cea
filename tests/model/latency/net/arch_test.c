#include <math.h>

#include "model/latency/net/mobilenet.h"
#include "model/latency/replay.h"
#include "model/latency/train/evaluate.h"
#include "model/latency/train/train.h"
#include "tests/support/support.h"

TestSuite(arch, .init = enter_scratch, .fini = leave_scratch);

struct duel {
	const struct latency_model *model;
	struct nn_tape *oracle;
	struct mobilenet net;
	mobilenet_fn *fused;
	float worst, largest;
};

static void compare(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct duel *duel = context;
	float features[FEATURES_MAX], outputs[OUTPUTS], state[HEAD_CONTEXT];

	features_fill(window, duel->model->task.history, now_ns, features);
	latency_model_scale(duel->model, features);
	const float *disk = latency_model_feed(duel->model, features, duel->oracle, 0);
	const float *expected = nn_forward(duel->oracle, 1);
	duel->fused(&duel->net, window, now_ns, outputs, state);
	const float *hidden = nn_values(duel->oracle, latency_model_hidden(duel->model), 0);
	for (size_t i = 0; i < HEAD_CONTEXT; i++)
		duel->worst = fmaxf(
			duel->worst,
			fabsf(state[i] -
			      (i < NET_HIDDEN_UNITS ? hidden[i] : disk[i - NET_HIDDEN_UNITS])));
	for (size_t i = 0; i < OUTPUTS; i++) {
		duel->worst = fabsf(outputs[i] - expected[i]) <= duel->worst
				      ? duel->worst
				      : fabsf(outputs[i] - expected[i]);
		duel->largest = fmaxf(duel->largest, fabsf(expected[i]));
	}
}

Test(arch, the_fused_net_matches_the_portable_layers_for_any_history)
{
	struct trace trace = made_up_trace(160, 1, true);
	struct random random = {1};
	struct error err;

	if (!nn_kernels_at(1))
		cr_skip_test("this CPU has no vector kernels");
	for (size_t history = MIN_HISTORY; history <= WINDOW_DEPTH;
	     history += history < 26 || history > 120 ? 1 : 19) {
		struct latency_model model = {{history}};
		char description[NN_MAX_DESCRIPTION];

		arch_describe(ARCH_OURS, history, description);
		model.net = nn_net_new(description, &err);
		for (size_t i = 0; i < model.net->weight_count; i++)
			model.net->weights[i] = (float)(0.7 * random_unit(&random) - 0.35);
		for (size_t i = 0; i < SCALING_COUNT; i++) {
			model.centre[i] = (float)(5 * random_unit(&random));
			model.scale[i] = (float)random_unit(&random);
		}
		struct duel duel = {&model, nn_tape_new(model.net, 1, &nn_kernels_portable)};
		for (size_t rank = 0; nn_kernels_at(rank + 1); rank++) {
			duel.fused = mobilenet_prepare(&duel.net, &model, nn_kernels_at(rank));
			cr_assert(duel.fused);
			assert_ok(replay_each(trace, 0, 0, compare, &duel, &err));
		}
		cr_assert(duel.worst < 1e-4F && duel.largest > 0.1F, "R = %zu: off by %g", history,
			  duel.worst);
		nn_tape_free(duel.oracle);
		nn_net_free(model.net);
	}
	trace_free(&trace);
}

Test(arch, every_net_learns_stalls_and_is_stored_whole)
{
	struct trace trace = made_up_trace(8000, 2, true);
	struct threshold threshold = fixed_threshold(500000);
	struct evaluation before, after;
	struct error err;

	for (size_t arch = 0; arch < ARCH_COUNT; arch++) {
		struct latency_model *model = latency_model_new(
			(struct latency_task){8, 5, DEFAULT_DELAY_NS, arch}, &threshold);

		assert_ok(latency_train(model, trace_head(trace, 0.6),
					&(struct train_options){2000, 1}, &err));
		assert_ok(evaluate_model(&before, model, trace, 4800, &err));
		cr_assert_gt(before.average_precision, 0.6, "%s: %g", latency_archs[arch].name,
			     before.average_precision);
		assert_ok(latency_model_save(model, "model", &err));
		latency_model_free(model);
		model = latency_model_load("model", &err);
		cr_assert_str_eq(latency_model_kind(model), latency_archs[arch].name);
		assert_ok(evaluate_model(&after, model, trace, 4800, &err));
		cr_assert(after.average_precision == before.average_precision &&
			  after.verdicts.hits == before.verdicts.hits);
		latency_model_free(model);
	}
	trace_free(&trace);
}

Test(arch, the_filter_is_turned_down_where_it_hurts_and_otherwise_left)
{
	struct evaluation evaluation = {0};

	for (size_t i = 0; i < FILTER_SHARES; i++)
		evaluation.by_share[i] = (struct confusion){50, 50, 50};
	cr_assert_eq(evaluation_best_share(&evaluation), FILTER_FAST_SHARE);
	evaluation.by_share[FILTER_SHARES - 1] = (struct confusion){70, 55, 30};
	cr_assert_eq(evaluation_best_share(&evaluation), 1);
}
