#include "model/failure/changepoint.h"

#include <math.h>

#define HAZARD 0.01 /* the chance of a change on any one day */

/* Any mean within about 20 of zero, and a spread of about a fifth. */
static const struct change_hypothesis prior = {
	.weight = 0.001, .shape = 1, .rate = 0.05, .gamma_ratio = 0.886226925452758};

/* Weighs the guess by Student's t density of the value, less a constant factor, and learns it. */
static void observe(struct change_hypothesis *hypothesis, double value)
{
	double error = value - hypothesis->mean,
	       share = hypothesis->weight / (hypothesis->weight + 1);
	double surprise = share * error * error / 2;

	hypothesis->chance *= hypothesis->gamma_ratio * sqrt(share / hypothesis->rate);
	if (surprise > 0)
		hypothesis->chance *=
			pow(1 + surprise / hypothesis->rate, -hypothesis->shape - 0.5);
	hypothesis->mean += error / ++hypothesis->weight;
	hypothesis->rate += surprise;
	hypothesis->gamma_ratio = hypothesis->shape / hypothesis->gamma_ratio;
	hypothesis->shape += 0.5;
}

bool change_finder_add(struct change_finder *finder, int32_t day, double value, int32_t *change_day)
{
	struct change_hypothesis *hypotheses = finder->hypotheses;
	size_t least = 0, most = 0;
	double total = 0;

	if (finder->count == 0)
		finder->first_day = day;
	for (size_t i = 1; i < finder->count; i++)
		if (hypotheses[i].chance < hypotheses[least].chance)
			least = i;
	struct change_hypothesis *fresh =
		&hypotheses[finder->count < CHANGE_HYPOTHESES ? finder->count++ : least];
	*fresh = prior;
	fresh->start_day = day;
	fresh->chance = HAZARD / (1 - HAZARD);
	for (size_t i = 0; i < finder->count; i++) {
		observe(&hypotheses[i], value);
		total += hypotheses[i].chance;
	}
	for (size_t i = 0; i < finder->count; i++) {
		hypotheses[i].chance /= total;
		if (hypotheses[i].chance > hypotheses[most].chance)
			most = i;
	}
	*change_day = hypotheses[most].start_day;
	return hypotheses[most].chance > 0.5 && *change_day != finder->first_day;
}
