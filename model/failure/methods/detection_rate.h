/*
 * Scores forecasts drive by drive. A failed drive is caught by an alarm 1 to 30 days before its
 * failure. A drive that never failed is a false alarm if it has an alarm on any day.
 */
#ifndef MODEL_FAILURE_METHODS_DETECTION_RATE_H
#define MODEL_FAILURE_METHODS_DETECTION_RATE_H

#include "model/failure/input/cohort.h"

/* A drive's highest score on the days that count, or minus infinity. */
struct peak {
	float score;
	bool failed;
	uint32_t drive; /* its index in the cohort */
};

struct drive_ranking {
	size_t count;
	struct peak *peaks; /* highest first; of equals, the healthy first */
};

/* `scores` has one for each row of the cohort, NaN where unknown. Returns -1 if out of memory. */
int ranking_make(struct drive_ranking *ranking, const struct cohort *cohort, const float *scores);
void ranking_sort(struct drive_ranking *ranking);

struct catch
{
	float threshold; /* an alarm is a score above it */
	double caught, false_alarms;
};

/*
 * At the lowest threshold that lets through at most that share of the healthy drives. Each drive
 * counts `times[drive]` times, or with NULL once.
 */
struct catch ranking_catch(struct drive_ranking ranking, double false_alarms, const uint8_t *times);
struct catch ranking_catch_above(struct drive_ranking ranking, float threshold);

/* The mean share caught from 0.25% to 1.5% false alarms: steadier than at any one of them. */
double ranking_merit(struct drive_ranking ranking, const uint8_t *times);

#define CATCH_LEVELS 3
extern const double catch_levels[CATCH_LEVELS]; /* 0.1%, 0.5% and 1% */

struct estimate {
	double value, low, high; /* a 95% interval, from resampling the drives */
};

struct catch_report {
	struct estimate caught[CATCH_LEVELS];

	/* At the last level. */
	struct estimate over_rule; /* paired: both on the same resampled drives */
	double week_ahead;	   /* caught with 7 days' notice */
	double median_lead_days;   /* from the first alarm within the horizon; NaN if none caught */
};

/* `rule` is the rule's scores. Returns -1 if out of memory. */
int catches_measure(struct catch_report *report, const struct cohort *cohort, const float *scores,
		    const float *rule);

#endif
