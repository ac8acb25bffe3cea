/* Platt scaling: a straight line from a score to the log odds of failure within the horizon. */
#ifndef MODEL_FAILURE_BLEND_CALIBRATION_H
#define MODEL_FAILURE_BLEND_CALIBRATION_H

#include "model/failure/input/cohort.h"

struct calibration {
	float slope, offset;
};

/* `scores` has one for each row of the cohort, NaN where unknown. The slope is above zero. */
struct calibration calibration_fit(const struct cohort *cohort, const float *scores);

static inline float calibrated(struct calibration calibration, float score)
{
	return calibration.slope * score + calibration.offset;
}

#endif
