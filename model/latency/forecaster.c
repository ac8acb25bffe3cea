#include "model/latency/forecaster.h"

#include <stdlib.h>
#include <string.h>

#include "model/latency/filter.h"
#include "model/latency/rules.h"
#include "model/nn/tape.h"

struct forecaster {
	struct latency_model *model;
	const struct nn_kernels *kernels;
	struct nn_tape *tape;
	float *steps, *disk; /* the tape's inputs */
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"unknown", "fast", "slow"};

	return names[verdict];
}

static int prepare(struct forecaster *forecaster, const struct latency_model *model,
		   struct error *err)
{
	forecaster->kernels = nn_kernels_best();
	forecaster->model = latency_model_copy(model, err);
	if (!forecaster->model)
		return -1;
	const struct nn_net *net = forecaster->model->net;
	if (!net)
		return 0;
	forecaster->tape = nn_tape_new(net, 1, forecaster->kernels);
	if (!forecaster->tape)
		return fail_no_memory(err);
	forecaster->steps = nn_values(forecaster->tape, nn_net_layer(net, "steps"), 0);
	forecaster->disk = nn_values(forecaster->tape, nn_net_layer(net, "disk"), 0);
	return 0;
}

struct forecaster *forecaster_new(const struct latency_model *model, struct error *err)
{
	struct forecaster *forecaster = calloc(1, sizeof(*forecaster));

	if (!forecaster) {
		(void)fail_no_memory(err);
	} else if (prepare(forecaster, model, err) < 0) {
		forecaster_free(forecaster);
		return NULL;
	}
	return forecaster;
}

void forecaster_free(struct forecaster *forecaster)
{
	if (!forecaster)
		return;
	nn_tape_free(forecaster->tape);
	latency_model_free(forecaster->model);
	free(forecaster);
}

const struct latency_model *forecaster_model(const struct forecaster *forecaster)
{
	return forecaster->model;
}

const char *forecaster_kernels(const struct forecaster *forecaster)
{
	return forecaster->kernels->name;
}

static struct forecast decide(const struct latency_model *model, const struct window *window,
			      int64_t now_ns, float score, float cut, bool next_slow)
{
	if (window->past.completions < model->task.history)
		return (struct forecast){score, VERDICT_UNKNOWN};
	bool filtered =
		score > cut && filter_sees_recovery(window, &model->threshold, model->task.history,
						    model->filter_share, now_ns);
	return (struct forecast){score, score > cut && !filtered ? VERDICT_SLOW : VERDICT_FAST,
				 next_slow && !filtered, filtered};
}

struct forecast forecaster_ask_rule(const struct forecaster *forecaster,
				    const struct window *window, int64_t now_ns)
{
	const struct latency_model *model = forecaster->model;

	return decide(model, window, now_ns, rule_overdue(window, &model->threshold, now_ns),
		      RULE_CUT, false);
}

struct forecast forecaster_ask(struct forecaster *forecaster, const struct window *window,
			       int64_t now_ns)
{
	const struct latency_model *model = forecaster->model;
	size_t step_floats = model->task.history * STEP_FEATURES;
	float features[FEATURES_MAX];

	if (!model->net)
		return forecaster_ask_rule(forecaster, window, now_ns);
	features_fill(window, model->task.history, now_ns, features);
	latency_model_scale(model, features);
	memcpy(forecaster->steps, features, step_floats * sizeof(float));
	memcpy(forecaster->disk, features + step_floats, DISK_FEATURES * sizeof(float));
	const float *out = nn_forward(forecaster->tape, 1);
	return decide(model, window, now_ns, out[OUT_RUN], model->cut, out[OUT_OWN] > 0);
}
