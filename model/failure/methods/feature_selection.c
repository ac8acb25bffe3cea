#include "model/failure/methods/feature_selection.h"

#include <stdlib.h>

#include "model/failure/methods/detection_rate.h"

/* A selected column detects clearly more failures than chance at this share of false alarms. */
#define FALSE_ALARMS 0.02
#define STANDARD_ERRORS 3

static double detected_by(const struct cohort *cohort, struct drive_ranking *ranking, size_t column,
			  float sign, bool by_change)
{
	for (size_t i = 0; i < cohort->count; i++) {
		const struct series *drive = &cohort->drives[i];
		struct peak peak = {-INFINITY, drive->failed, (uint32_t)i};

		for (size_t row = 0; row < drive->rows; row++) {
			const struct cell *cell = series_cell(drive, (ptrdiff_t)row, column);
			float score = sign * (by_change ? cell->change : cell->level);

			if (score > peak.score && series_counts(drive, row))
				peak.score = score;
		}
		ranking->peaks[i] = peak;
	}
	drive_ranking_sort(ranking);
	return detection_rate_at(*ranking, FALSE_ALARMS, NULL).detected;
}

int feature_selection_run(struct feature_selection *selection, const struct cohort *cohort,
			  struct error *err)
{
	struct drive_ranking ranking = {cohort->count,
					calloc(cohort->count + 1, sizeof(struct peak))};
	double strengths[SERIES_MAX_COLUMNS] = {0};
	int signs[SERIES_MAX_COLUMNS] = {0};

	if (!ranking.peaks)
		return fail_no_memory(err);
	for (size_t c = 0; c < cohort->columns.count; c++) {
		for (int sign = 1; sign >= -1; sign -= 2) {
			double detected = fmax(detected_by(cohort, &ranking, c, (float)sign, false),
					       detected_by(cohort, &ranking, c, (float)sign, true));

			if (!signs[c] || detected > strengths[c]) {
				strengths[c] = detected;
				signs[c] = sign;
			}
		}
	}
	free(ranking.peaks);

	double bar = FALSE_ALARMS + STANDARD_ERRORS * sqrt(FALSE_ALARMS / (double)cohort->failed);
	for (selection->count = 0; selection->count < FEATURE_SELECTION_MAX; selection->count++) {
		size_t best = 0;

		for (size_t c = 1; c < cohort->columns.count; c++)
			best = strengths[c] > strengths[best] ? c : best;
		if (selection->count && !(strengths[best] > bar))
			break;
		selection->columns[selection->count] = best;
		selection->signs[selection->count] = signs[best];
		strengths[best] = -1;
	}
	return 0;
}
