#include "model/failure/blend/calibration.h"

#include "model/nn/loss.h"

#define BINS 512
#define ROUNDS 100
#define LEAST_SLOPE 0.01

struct histogram {
	double low, step, days[BINS], failing[BINS];
};

static void fill(struct histogram *histogram, const struct cohort *cohort, const float *scores)
{
	float low = INFINITY, high = -INFINITY;

	for (size_t i = 0; i < cohort->rows; i++) {
		low = scores[i] < low ? scores[i] : low;
		high = scores[i] > high ? scores[i] : high;
	}
	*histogram = (struct histogram){high >= low ? low : 0,
					high > low ? (high - low) / (BINS - 1) : 1};
	for (const struct series *drive = cohort->drives; drive < cohort->drives + cohort->count;
	     drive++) {
		for (size_t row = 0; row < drive->rows; row++) {
			float score = scores[drive->offset + row];

			if (isnan(score) || (drive->failed && series_ahead(drive, row) == 0))
				continue;
			size_t bin = (size_t)fmin((score - histogram->low) / histogram->step + 0.5,
						  BINS - 1);
			histogram->days[bin]++;
			histogram->failing[bin] += drive->failed && series_counts(drive, row);
		}
	}
}

/* Platt's targets, a little short of 0 and 1, keep it finite when the classes do not overlap. */
static void soften(struct histogram *histogram)
{
	double days = 0, failing = 0;

	for (size_t bin = 0; bin < BINS; bin++) {
		days += histogram->days[bin];
		failing += histogram->failing[bin];
	}
	for (size_t bin = 0; bin < BINS; bin++)
		histogram->failing[bin] =
			histogram->failing[bin] * (failing + 1) / (failing + 2) +
			(histogram->days[bin] - histogram->failing[bin]) / (days - failing + 2);
}

/* Newton's method, with the scores from 0 to 1 and each step kept short. */
struct calibration calibration_fit(const struct cohort *cohort, const float *scores)
{
	struct histogram histogram;
	double slope = 0, offset = 0;

	fill(&histogram, cohort, scores);
	soften(&histogram);
	for (size_t round = 0; round < ROUNDS; round++) {
		double by_slope = 0, by_offset = 0, xx = 1e-3, x1 = 0, ones = 1e-3;

		for (size_t bin = 0; bin < BINS; bin++) {
			double x = (double)bin / (BINS - 1),
			       chance = nn_sigmoid(slope * x + offset);
			double error = histogram.failing[bin] - histogram.days[bin] * chance;
			double weight = histogram.days[bin] * chance * (1 - chance);

			by_slope += error * x;
			by_offset += error;
			xx += weight * x * x;
			x1 += weight * x;
			ones += weight;
		}
		double d_slope = fmax((ones * by_slope - x1 * by_offset) / (xx * ones - x1 * x1),
				      LEAST_SLOPE - slope);
		double d_offset = (by_offset - x1 * d_slope) / ones;
		double length = fmax(1, hypot(d_slope, d_offset));
		slope += d_slope / length;
		offset += d_offset / length;
	}
	slope = fmax(slope, LEAST_SLOPE) / (histogram.step * (BINS - 1));
	return (struct calibration){(float)slope, (float)(offset - slope * histogram.low)};
}
