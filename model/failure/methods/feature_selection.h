/*
 * Selects the columns that each predict failure by themselves. With only a few hundred failures to
 * learn from, a model that is also given the other columns memorises the failed drives.
 */
#ifndef MODEL_FAILURE_METHODS_FEATURE_SELECTION_H
#define MODEL_FAILURE_METHODS_FEATURE_SELECTION_H

#include "model/failure/input/cohort.h"

#define FEATURE_SELECTION_MAX 12

struct feature_selection {
	size_t count;			       /* at least 1 */
	size_t columns[FEATURE_SELECTION_MAX]; /* the strongest first */
	int signs[FEATURE_SELECTION_MAX];      /* 1 if more is worse, or -1 */
};

int feature_selection_run(struct feature_selection *selection, const struct cohort *cohort,
			  struct error *err);

#endif
