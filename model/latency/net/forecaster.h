/* Window, net, filter, verdict: the one path for the running agent, `predict` and every score. */
#ifndef MODEL_LATENCY_NET_FORECASTER_H
#define MODEL_LATENCY_NET_FORECASTER_H

#include "model/latency/net/model.h"

enum verdict { VERDICT_UNKNOWN, VERDICT_FAST, VERDICT_SLOW };

const char *verdict_name(enum verdict verdict);

struct forecast {
	float score;	      /* before the filter: the net's logit, or the rule's ratio */
	enum verdict verdict; /* unknown until the window holds R completions */
	bool filtered;	      /* it would have been slow but for the filter */
	double recovery;      /* see filter.h; 0 unless the score is over the cut */
};

struct forecaster;

/* Keeps its own copy of the model. One thread at a time may use a forecaster. */
struct forecaster *forecaster_new(const struct latency_model *model, struct error *err);
struct forecaster *forecaster_new_on(const struct latency_model *model,
				     const struct nn_kernels *kernels, struct error *err);
void forecaster_free(struct forecaster *forecaster);

const struct latency_model *forecaster_model(const struct forecaster *forecaster);

/* The name of the kernels that it runs its net on. */
const char *forecaster_kernels(const struct forecaster *forecaster);

/* Allocates nothing and makes no system call. */
struct forecast forecaster_ask(struct forecaster *forecaster, const struct window *window,
			       int64_t now_ns);

/* The same, and also takes the snapshot that readers estimate latency from. */
struct forecast forecaster_look(struct forecaster *forecaster, const struct window *window,
				int64_t now_ns, struct snapshot *snapshot);

/* The net's state at the last of those calls: HEAD_CONTEXT values. */
const float *forecaster_context(const struct forecaster *forecaster);

/* The last step of forecaster_ask, from the net's outputs. */
struct forecast forecaster_decide(const struct latency_model *model, const struct window *window,
				  int64_t now_ns, const float *outputs);

/* What the rule says under the same threshold and filter, to show beside a net. */
struct forecast forecaster_ask_rule(const struct forecaster *forecaster,
				    const struct window *window, int64_t now_ns);

#endif
