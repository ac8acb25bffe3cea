#include "model/failure/changepoint.h"

#include <math.h>

#define HAZARD 0.01 /* the chance of a change on any one day */

/* Any mean within about 20 of zero, and a spread of about a fifth. */
static const struct change_guess prior = {
	.weight = 0.001, .shape = 1, .rate = 0.05, .gamma_ratio = 0.886226925452758};

/* Weighs the guess by Student's t density of the value, less a constant factor, and learns it. */
static void observe(struct change_guess *guess, double value)
{
	double error = value - guess->mean, share = guess->weight / (guess->weight + 1);
	double surprise = share * error * error / 2;

	guess->chance *= guess->gamma_ratio * sqrt(share / guess->rate);
	if (surprise > 0)
		guess->chance *= pow(1 + surprise / guess->rate, -guess->shape - 0.5);
	guess->mean += error / ++guess->weight;
	guess->rate += surprise;
	guess->gamma_ratio = guess->shape / guess->gamma_ratio;
	guess->shape += 0.5;
}

bool change_finder_add(struct change_finder *finder, int32_t day, double value, int32_t *change_day)
{
	struct change_guess *guesses = finder->guesses;
	size_t least = 0, most = 0;
	double total = 0;

	if (finder->count == 0)
		finder->first_day = day;
	for (size_t i = 1; i < finder->count; i++)
		if (guesses[i].chance < guesses[least].chance)
			least = i;
	struct change_guess *fresh =
		&guesses[finder->count < CHANGE_GUESSES ? finder->count++ : least];
	*fresh = prior;
	fresh->start_day = day;
	fresh->chance = HAZARD / (1 - HAZARD);
	for (size_t i = 0; i < finder->count; i++) {
		observe(&guesses[i], value);
		total += guesses[i].chance;
	}
	for (size_t i = 0; i < finder->count; i++) {
		guesses[i].chance /= total;
		if (guesses[i].chance > guesses[most].chance)
			most = i;
	}
	*change_day = guesses[most].start_day;
	return guesses[most].chance > 0.5 && *change_day != finder->first_day;
}
