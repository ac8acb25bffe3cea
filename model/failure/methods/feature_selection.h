/*
 * Finds the columns that say something of failure by themselves. With a few hundred failures to
 * learn from, a model that is given the others too learns which drives they were.
 */
#ifndef MODEL_FAILURE_METHODS_FEATURE_SELECTION_H
#define MODEL_FAILURE_METHODS_FEATURE_SELECTION_H

#include "model/failure/input/cohort.h"

#define CLUES_MAX 12

struct clues {
	size_t count;		   /* at least 1 */
	size_t columns[CLUES_MAX]; /* the strongest first */
	int signs[CLUES_MAX];	   /* 1 if more is worse, or -1 */
};

int clues_find(struct clues *clues, const struct cohort *cohort, struct error *err);

#endif
