#include "model/failure/train/families.h"

#include <stdlib.h>
#include <string.h>

#define MIN_IN_FOLD 10 /* of failed drives, and of healthy ones */

static int by_name(const void *first, const void *second)
{
	const struct family *a = first, *b = second;

	return strcmp(a->name, b->name);
}

static int most_failures_first(const void *first, const void *second)
{
	const struct family *a = first, *b = second;

	return a->failed != b->failed ? (a->failed < b->failed) - (a->failed > b->failed)
				      : by_name(a, b);
}

int families_list(struct families *families, const struct cohort *cohort)
{
	struct family *items = calloc(cohort->count + 1, sizeof(*items));

	*families = (struct families){0, items};
	if (!items)
		return -1;
	for (size_t i = 0; i < cohort->count; i++)
		items[i] = (struct family){cohort->drives[i].model, cohort->drives[i].failed,
					   !cohort->drives[i].failed};
	qsort(items, cohort->count, sizeof(*items), by_name);
	for (size_t i = 0; i < cohort->count; i++) {
		if (families->count && by_name(&items[families->count - 1], &items[i]) == 0) {
			items[families->count - 1].failed += items[i].failed;
			items[families->count - 1].healthy += items[i].healthy;
		} else {
			items[families->count++] = items[i];
		}
	}
	return 0;
}

/* Each family in turn goes to the fold with the fewest failures. Returns whether all are usable. */
static bool deal(struct families families, size_t failed)
{
	struct family folds[COHORT_FOLDS] = {0};

	qsort(families.items, families.count, sizeof(struct family), most_failures_first);
	for (struct family *family = families.items; family < families.items + families.count;
	     family++) {
		for (uint8_t fold = 0; fold < COHORT_FOLDS; fold++)
			if (folds[fold].failed < folds[family->fold].failed)
				family->fold = fold;
		folds[family->fold].failed += family->failed;
		folds[family->fold].healthy += family->healthy;
	}
	qsort(families.items, families.count, sizeof(struct family), by_name);
	for (const struct family *fold = folds; fold < folds + COHORT_FOLDS; fold++)
		if (fold->failed < MIN_IN_FOLD || fold->healthy < MIN_IN_FOLD ||
		    2 * fold->failed > failed)
			return false;
	return true;
}

ptrdiff_t families_make_folds(struct cohort *cohort)
{
	struct families families;

	if (families_list(&families, cohort) < 0)
		return -1;
	bool usable = deal(families, cohort->failed);
	for (size_t i = 0; usable && i < cohort->count; i++) {
		const struct family *family =
			bsearch(&(struct family){cohort->drives[i].model}, families.items,
				families.count, sizeof(struct family), by_name);

		cohort->drives[i].fold = family ? family->fold : 0;
	}
	free(families.items);
	return usable ? (ptrdiff_t)families.count : 0;
}
