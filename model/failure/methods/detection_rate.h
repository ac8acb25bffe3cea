/*
 * Scores forecasts drive by drive. A failure is detected if there was an alarm 1 to 30 days before
 * it. A drive that never failed is a false alarm if it has an alarm on any day.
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
int drive_ranking_make(struct drive_ranking *ranking, const struct cohort *cohort,
		       const float *scores);
void drive_ranking_sort(struct drive_ranking *ranking);

struct detection_rate {
	float threshold;	       /* an alarm is a score above it */
	double detected, false_alarms; /* shares of the failed and of the healthy drives */
};

/*
 * At the lowest threshold that lets through at most that share of the healthy drives. Each drive
 * counts `times[drive]` times, or with NULL once.
 */
struct detection_rate detection_rate_at(struct drive_ranking ranking, double false_alarms,
					const uint8_t *times);
struct detection_rate detection_rate_above(struct drive_ranking ranking, float threshold);

/* The mean detection rate from 0.25% to 1.5% false alarms, which is steadier than any one. */
double detection_rate_mean(struct drive_ranking ranking, const uint8_t *times);

#define FALSE_ALARM_LEVELS 3
extern const double false_alarm_levels[FALSE_ALARM_LEVELS]; /* 0.1%, 0.5% and 1% */

struct estimate {
	double value, low, high; /* a 95% interval, from resampling the drives */
};

struct detection_report {
	struct estimate detected[FALSE_ALARM_LEVELS];

	/* These three are at 1% false alarms. */
	struct estimate over_rule; /* the gain over the rule, on the same resampled drives */
	double week_ahead;	   /* detected with 7 days' notice */
	double median_lead_days;   /* from the first alarm within the horizon; NaN if none */
};

/* `rule` is the rule's scores. Returns -1 if out of memory. */
int detection_report_measure(struct detection_report *report, const struct cohort *cohort,
			     const float *scores, const float *rule);

#endif
