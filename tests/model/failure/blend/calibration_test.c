#include <stdlib.h>

#include "model/failure/blend/calibration.h"
#include "tests/support/support.h"

Test(calibration, recovers_the_odds_that_made_the_labels)
{
	enum { DRIVES = 40000 };
	struct series *drives = calloc(DRIVES, sizeof(*drives));
	struct cohort cohort = {.drives = drives, .count = DRIVES, .rows = DRIVES};
	struct series_row date = {0, true};
	float *scores = calloc(DRIVES, sizeof(float));
	struct random random = {1};

	for (size_t i = 0; i < DRIVES; i++) {
		scores[i] = (float)(10 * random_unit(&random) - 7);
		drives[i] = (struct series){.rows = 1, .dates = &date, .failed_on = 5, .offset = i};
		drives[i].failed = random_unit(&random) * (1 + exp(3 - 1.5 * scores[i])) < 1;
	}
	struct calibration found = calibration_fit(&cohort, scores);
	cr_assert_float_eq(found.slope, 1.5, 0.1);
	cr_assert_float_eq(found.offset, -3, 0.15);
	free(drives);
	free(scores);
}
