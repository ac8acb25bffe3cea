/*
 * Bayesian online change-point detection (Adams and MacKay, 2007) on one stream of daily values.
 * Within a segment they are normal, with a mean and variance that are learned as they come.
 */
#ifndef MODEL_FAILURE_CHANGEPOINT_H
#define MODEL_FAILURE_CHANGEPOINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHANGE_HYPOTHESES 8 /* only this many possible starts of a segment are kept */

/* Zero it to begin. Its prior suits values on a log scale. */
struct change_finder {
	size_t count;
	int32_t first_day;
	struct change_hypothesis {
		int32_t start_day;
		double chance;
		double mean, weight, shape, rate; /* the normal-gamma posterior */
		double gamma_ratio;		  /* Gamma(shape + 1/2) / Gamma(shape) */
	} hypotheses[CHANGE_HYPOTHESES];
};

/* True if it is now more likely than not that the stream last changed on `*change_day`. */
bool change_finder_add(struct change_finder *finder, int32_t day, double value,
		       int32_t *change_day);

#endif
