/* Training or test data: the histories of many drives of one kind, and which of them failed. */
#ifndef MODEL_FAILURE_INPUT_COHORT_H
#define MODEL_FAILURE_INPUT_COHORT_H

#include "model/failure/input/sorter.h"

#define COHORT_MAX_CELLS ((size_t)1 << 31) /* of 16 bytes each */

/*
 * Drives are assigned to cross-validation folds by a hash of their serial number, so a drive is in
 * the same fold in every data set. families_make_folds assigns them by family instead.
 */
#define COHORT_FOLDS 4

struct cohort {
	enum drive_kind kind;
	char family[READING_TEXT_BYTES]; /* the model of most of the drives, or else empty */
	struct columns columns;
	struct series *drives;
	size_t count, failed, rows;
	size_t left_out; /* drives of other kinds */
};

/* With `columns` NULL, the sorter chooses them. cohort_free is safe after a failure. */
int cohort_load(struct cohort *cohort, struct sorter *sorter, enum drive_kind kind,
		const struct columns *columns, struct error *err);
void cohort_free(struct cohort *cohort);

static inline size_t cohort_fold(const struct series *drive)
{
	return drive->fold;
}

/*
 * The drives outside a fold, as they were known at the end of a day. It shares their cells, so
 * release it with free(part->drives). Returns -1 if out of memory.
 */
int cohort_part(struct cohort *part, const struct cohort *whole, size_t without_fold,
		int32_t until_day);

/* The first and last days of any drive. */
void cohort_span(const struct cohort *cohort, int32_t *first_day, int32_t *last_day);

#endif
