/* Forecasts that need no training: the rule that a disk starts on, and four baselines. */
#ifndef MODEL_LATENCY_RULES_H
#define MODEL_LATENCY_RULES_H

#include "model/latency/threshold.h"
#include "model/latency/window.h"

/*
 * How far past their thresholds the oldest I/O in flight, or both of the last two to complete, have
 * gone, as a ratio. The verdict is slow above RULE_CUT.
 */
#define RULE_CUT 1.0F
float rule_overdue(const struct window *window, const struct threshold *threshold, int64_t now_ns);

struct plain_rule {
	const char *name;
	float (*score)(const struct window *window, int64_t now_ns);
};

#define PLAIN_RULES 4
extern const struct plain_rule plain_rules[PLAIN_RULES];

#endif
