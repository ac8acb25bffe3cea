#include "model/latency/net/forecaster.h"

#include <stdlib.h>
#include <string.h>

#include "model/latency/filter.h"
#include "model/latency/net/mobilenet.h"
#include "model/latency/rules.h"
#include "model/latency/snapshot.h"

struct forecaster {
	struct latency_model *model;
	const struct nn_kernels *kernels;
	struct nn_tape *tape;
	mobilenet_fn *fused; /* if it can be, in place of the tape */
	struct mobilenet mobilenet;
	const struct nn_layer *hidden;
	float context[HEAD_CONTEXT];
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"unknown", "fast", "slow"};

	return names[verdict];
}

static int prepare(struct forecaster *forecaster, const struct latency_model *model,
		   struct error *err)
{
	forecaster->model = latency_model_copy(model, err);
	if (!forecaster->model)
		return -1;
	const struct nn_net *net = forecaster->model->net;
	if (!net)
		return 0;
	forecaster->hidden = latency_model_hidden(forecaster->model);
	forecaster->fused =
		mobilenet_prepare(&forecaster->mobilenet, forecaster->model, forecaster->kernels);
	if (!forecaster->fused)
		forecaster->tape = nn_tape_new(net, 1, forecaster->kernels);
	return forecaster->fused || forecaster->tape ? 0 : fail_no_memory(err);
}

struct forecaster *forecaster_new(const struct latency_model *model, struct error *err)
{
	return forecaster_new_on(model, nn_kernels_best(), err);
}

struct forecaster *forecaster_new_on(const struct latency_model *model,
				     const struct nn_kernels *kernels, struct error *err)
{
	struct forecaster *forecaster = calloc(1, sizeof(*forecaster));

	if (forecaster)
		forecaster->kernels = kernels;
	if ((forecaster ? prepare(forecaster, model, err) : fail_no_memory(err)) == 0)
		return forecaster;
	forecaster_free(forecaster);
	return NULL;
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
			      int64_t now_ns, float score, float cut)
{
	if (window->past.completions < model->task.history)
		return (struct forecast){score, VERDICT_UNKNOWN};
	double recovery = score > cut ? filter_recovery(window, &model->threshold,
							model->task.history, now_ns)
				      : 0;
	bool filtered = recovery > model->filter_share;
	return (struct forecast){score, score > cut && !filtered ? VERDICT_SLOW : VERDICT_FAST,
				 filtered, recovery};
}

struct forecast forecaster_ask_rule(const struct forecaster *forecaster,
				    const struct window *window, int64_t now_ns)
{
	const struct latency_model *model = forecaster->model;

	return decide(model, window, now_ns, rule_overdue(window, &model->threshold, now_ns),
		      RULE_CUT);
}

struct forecast forecaster_decide(const struct latency_model *model, const struct window *window,
				  int64_t now_ns, const float *outputs)
{
	if (model->verdict_by_rule)
		return decide(model, window, now_ns,
			      rule_overdue(window, &model->threshold, now_ns), RULE_CUT);
	return decide(model, window, now_ns, outputs[OUT_RUN], model->cut);
}

struct forecast forecaster_ask(struct forecaster *forecaster, const struct window *window,
			       int64_t now_ns)
{
	const struct latency_model *model = forecaster->model;
	float features[FEATURES_MAX], outputs[OUTPUTS];

	if (!model->net)
		return forecaster_ask_rule(forecaster, window, now_ns);
	if (forecaster->fused) {
		forecaster->fused(&forecaster->mobilenet, window, now_ns, outputs,
				  forecaster->context);
		return forecaster_decide(model, window, now_ns, outputs);
	}
	latency_model_features(model)->fill(window, model->task.history, now_ns, features);
	latency_model_scale(model, features);
	const float *disk = latency_model_feed(model, features, forecaster->tape, 0);
	const float *out = nn_forward(forecaster->tape, 1);
	if (forecaster->hidden) {
		memcpy(forecaster->context, nn_values(forecaster->tape, forecaster->hidden, 0),
		       NET_HIDDEN_UNITS * sizeof(float));
		memcpy(forecaster->context + NET_HIDDEN_UNITS, disk, DISK_FEATURES * sizeof(float));
	}
	return forecaster_decide(model, window, now_ns, out);
}

const float *forecaster_context(const struct forecaster *forecaster)
{
	return forecaster->context;
}

static void add_context(float *restrict hidden, const struct latency_head *head,
			const float *context)
{
	memcpy(hidden, head->bias, sizeof(head->bias));
	for (size_t i = 0; i < HEAD_CONTEXT; i++) {
		float value = context[i] < head->high[i] ? context[i] : head->high[i];

		value = value > head->low[i] ? value : head->low[i];
		for (size_t unit = 0; unit < HEAD_UNITS; unit++)
			hidden[unit] += value * head->weight[i][unit];
	}
}

struct forecast forecaster_look(struct forecaster *forecaster, const struct window *window,
				int64_t now_ns, struct snapshot *snapshot)
{
	struct forecast forecast = forecaster_ask(forecaster, window, now_ns);

	snapshot_take(snapshot, window, now_ns);
	if (latency_model_head(forecaster->model))
		add_context(snapshot->hidden, &forecaster->model->head, forecaster->context);
	return forecast;
}
