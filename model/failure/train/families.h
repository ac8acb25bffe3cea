/* The families of a cohort, each being the drives of one model, and folds that keep them whole. */
#ifndef MODEL_FAILURE_TRAIN_FAMILIES_H
#define MODEL_FAILURE_TRAIN_FAMILIES_H

#include "model/failure/input/cohort.h"

struct families {
	size_t count;
	struct family {
		const char *name; /* the cohort's */
		size_t failed, healthy;
		uint8_t fold;
	} * items; /* by name; the caller frees them */
};

/* Returns -1 if out of memory. */
int families_list(struct families *families, const struct cohort *cohort);

/*
 * Moves each family into one fold, so that cross-validation scores a method on families that it
 * has not seen. Returns how many families there are, or -1 if out of memory. Returns 0, and moves
 * nothing, unless each fold would have enough drives and none over half of the failures.
 */
ptrdiff_t families_make_folds(struct cohort *cohort);

#endif
