/* The nets that a forecaster can be: ours, and those that it is measured against. */
#ifndef MODEL_LATENCY_NET_ARCH_H
#define MODEL_LATENCY_NET_ARCH_H

#include "model/latency/net/features.h"
#include "model/nn/net.h"

/* A net's inputs: `step_count` features for each of R recent I/Os, then `disk_count` more.
 */
struct feature_set {
	size_t step_count, disk_count;
	uint64_t slow; /* a bit for each disk feature that changes slowly */
	void (*fill)(const struct window *window, size_t history, int64_t now_ns, float *features);
};

extern const struct feature_set features_ours, features_paper, features_linnos, features_heimdall;

static inline size_t feature_set_width(const struct feature_set *set, size_t history)
{
	return history * set->step_count + set->disk_count;
}

struct latency_arch {
	const char *name;
	const struct feature_set *features;
	const char *layers; /* after the inputs, "steps" and "disk" */
};

#define ARCH_OURS 0
#define ARCH_COUNT 10
extern const struct latency_arch latency_archs[ARCH_COUNT];

/* ARCH_COUNT if there is none. */
size_t arch_named(const char *name);

void arch_describe(size_t arch, size_t history, char description[NN_MAX_DESCRIPTION]);

#endif
