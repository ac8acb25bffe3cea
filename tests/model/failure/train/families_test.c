#include <stdio.h>

#include "model/failure/train/families.h"
#include "tests/support/support.h"

#define DRIVES 1200

static struct series drives[DRIVES];

/* Every fifth drive fails. The first `large` are of one family, and the rest of `others` more. */
static struct cohort made_up(size_t large, size_t others)
{
	for (size_t i = 0; i < DRIVES; i++) {
		drives[i] = (struct series){.fold = i % COHORT_FOLDS, .failed = i % 5 == 0};
		snprintf(drives[i].model, sizeof(drives[i].model), "M%zu",
			 i < large ? others : i / 5 % others);
	}
	return (struct cohort){.drives = drives, .count = DRIVES, .failed = DRIVES / 5};
}

Test(families, each_stays_in_one_fold_and_the_folds_share_the_failures)
{
	struct cohort cohort = made_up(300, 9);
	size_t failed[COHORT_FOLDS] = {0};

	cr_assert_eq(families_make_folds(&cohort), 10);
	for (size_t i = 0; i < DRIVES; i++) {
		failed[drives[i].fold] += drives[i].failed;
		for (size_t j = 0; j < i; j++)
			if (strcmp(drives[i].model, drives[j].model) == 0 &&
			    drives[i].fold != drives[j].fold)
				cr_assert_fail("%s is in two folds", drives[i].model);
	}
	for (size_t fold = 0; fold < COHORT_FOLDS; fold++)
		cr_assert_eq(failed[fold], 60);
}

Test(families, too_few_or_one_with_most_failures_leave_the_folds_by_drive)
{
	static const size_t plans[][2] = {{0, 3}, {700, 5}};

	for (size_t plan = 0; plan < 2; plan++) {
		struct cohort cohort = made_up(plans[plan][0], plans[plan][1]);

		cr_assert_eq(families_make_folds(&cohort), 0);
		for (size_t i = 0; i < DRIVES; i++)
			cr_assert_eq(drives[i].fold, i % COHORT_FOLDS);
	}
}
